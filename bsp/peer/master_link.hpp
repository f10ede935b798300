#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "bsp/launch/invitation.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/os/wakeup.hpp"
#include "bsp/transport/control.hpp"
#include "bsp/transport/link_board.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::peer {

/// What the main thread tells the control thread.
struct Status {
  std::atomic<std::int64_t>& superstep;
  transport::LinkBoard links;
  /// See wire::Heartbeat.
  std::atomic<std::uint64_t> world_calls = 0;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> work_done = 0;
  std::atomic<std::uint64_t> work_total = 0;
  /// Sampled with each heartbeat.
  std::atomic<std::uint64_t> peak_memory = 0;
  std::atomic<int> round = -1;
  std::atomic<bool> waiting = false;
  /// The error after which the peer cannot communicate. It is written once, and then `has_failed` is set.
  wire::Failure failure{};
  std::atomic<bool> has_failed = false;
  /// See Peer::explain_failure(). Only the main thread uses it.
  std::string failure_details{};
};

/// A peer's end of the control link. While the app runs, a thread sends heartbeats and watches the master.
/// If the master dies, at any point, this process cleans up and ends.
class MasterLink {
 public:
  MasterLink(transport::Network& network, launch::Invitation invitation);
  ~MasterLink() { stop_thread(); }

  [[nodiscard]] Status& status() { return status_; }

  /// Introduces this peer, and returns once every peer has done so.
  wire::JobSpec join(const wire::Address& address, std::uint64_t build);

  /// Returns when the master dismisses the peer, calling `check` meanwhile.
  void await_dismissal(const std::function<void()>& check);

  /// The master answers by ending the job, unless it was complete already.
  void report(const wire::Failure& failure);

 private:
  /// Waits a moment for a message, and keeps up the heartbeat.
  std::optional<transport::ControlMessage> serve();
  void report_failure_if_caught();
  void stop_thread();
  [[noreturn]] void follow_master() const;

  launch::Invitation invitation_;
  launch::SuperstepBoard board_;
  Status status_;
  transport::ControlSocket socket_;
  std::chrono::steady_clock::time_point next_heartbeat_;
  /// Where this attempt writes its outputs in parts.
  std::vector<std::filesystem::path> unpublished_;
  std::optional<std::chrono::steady_clock::time_point> failure_due_;
  bool dismissed_ = false;
  os::Wakeup wakeup_;
  std::jthread thread_;
};

}  // namespace bsp::peer
