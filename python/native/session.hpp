#pragma once

#include <deque>
#include <map>
#include <optional>

#include <bsp/kernels/device_choice.hpp>

#include "parcel.hpp"

namespace python {

/// What stands behind a Python Peer, while its function runs. Python may keep this object for longer, or call it from
/// several threads, so every call goes through use(). The GIL guards all members but the peer.
class Session {
 public:
  /// The state of the rounds() loop, as two Python functions that make and take its bytes.
  struct LoopState {
    void save(bsp::Writer& out) const;
    void restore(bsp::Reader& in) const;

    nb::object to_bytes;
    nb::object from_bytes;
  };

  /// All that must be destroyed before the peer is.
  struct Parts {
    Parts(bsp::Peer& own_peer, const bsp::kernels::DeviceChoice& choice)
        : peer(own_peer), devices(choice), groups{peer.world()} {}

    bsp::Peer& peer;
    const bsp::kernels::DeviceChoice& devices;
    std::unique_ptr<bsp::kernels::Device> device;
    /// Python knows a group by its place here.
    std::deque<bsp::Group> groups;
    /// The folds of the keyed channels, by the channels' ids.
    std::map<std::uint64_t, nb::object> folds;
    LoopState loop_state;
    std::optional<bsp::Rounds> loop;
    std::optional<bsp::Rounds::Iterator> round;
  };

  Session(bsp::Peer& peer, const bsp::kernels::DeviceChoice& devices)
      : parts_(std::make_unique<Parts>(peer, devices)) {}

  /// Returns the one session of this process, for the callbacks that the runtime makes. It must not have ended.
  static Session& current();

  /// Returns `work(parts)`, with the GIL held. Raises RuntimeError if the session has ended or is in another call.
  template <class Work>
  auto use(const Work& work) {
    const Turn turn(*this);
    try {
      return work(*parts_);
    } catch (...) {
      pass_on_error();
    }
  }

  /// Returns `work(parts)` for the runtime, which may have released the GIL. If Python raises an exception, the runtime
  /// sees a std::runtime_error, which it can keep, and use() raises the first exception again.
  template <class Work>
  auto call_back(const Work& work) {
    const nb::gil_scoped_acquire gil;
    try {
      return work(*parts_);
    } catch (const nb::python_error& error) {
      raised_in_callback_ = nb::borrow(error.value());
      throw std::runtime_error(from_str(nb::repr(raised_in_callback_)));
    }
  }

  /// Throws the last error of the runtime if it has led to the Python exception whose chain has these `texts`. The
  /// master must see its type to decide on a restart.
  void rethrow_if_ours(const std::string& texts) const;

  [[nodiscard]] bool is_busy() const { return is_busy_; }

  /// Waits for a call that another thread is making, and refuses all later ones.
  void end();

 private:
  class Turn {
   public:
    explicit Turn(Session& session);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { *is_busy_ = false; }

   private:
    bool* is_busy_;
  };

  [[noreturn]] void pass_on_error();

  std::unique_ptr<Parts> parts_;
  bool is_busy_ = false;
  std::exception_ptr last_error_;
  nb::object raised_in_callback_;
};

}  // namespace python
