#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

#include "bsp/transport/socket.hpp"
#include "bsp/wire/frame.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::transport {

/// The link to another process has lost a frame, or dropped. Nothing more can be trusted to it.
class LinkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The processes of an attempt, as one of them sees them.
struct Roster {
  /// The peers in order, and then the master.
  std::vector<wire::Address> addresses;
  int self = 0;
  wire::Membership membership{};
  /// What the keys of encrypted links are derived from.
  std::vector<std::byte> link_secret{};

  [[nodiscard]] bool is_local(int other) const { return addresses[other].host == addresses[self].host; }
  /// Returns "peer 3" or "the master".
  [[nodiscard]] std::string name(int process) const;
  /// Throws the LinkError that names the link to `other`.
  [[noreturn]] void fail(int other, std::string_view cause) const;
  /// Returns true if this is a peer, and its host has a core for each peer. Otherwise spinning only delays the others.
  [[nodiscard]] bool has_own_core() const;
};

/// Moves frames between the processes of a job, each link's in order. It knows nothing of their meaning, and its user
/// bounds what is in flight. One thread at a time may use it.
class Carrier {
 public:
  /// The most that a frame may carry behind its header.
  static constexpr std::size_t most_payload_bytes = std::size_t{256} << 10;

  struct Frame {
    wire::FrameHeader header;
    detail::Bytes payload;
  };

  /// Returns where a payload of this size will be copied to, or null if that is not known.
  using FindPlace = std::function<std::byte*(const wire::FrameHeader& header, std::size_t size)>;

  virtual ~Carrier() = default;

  /// Where others reach this process. The host is left empty.
  [[nodiscard]] virtual wire::Address address() const = 0;
  /// `roster` must outlive the carrier's use.
  virtual void join(const Roster& roster) = 0;
  /// A carrier that must rewrite a payload anyway may write it to its place. The frame then merely refers to that.
  virtual void offer_places(const FindPlace& /*find_place*/) {}

  /// The payload is `small`, which is copied, or `large`, which may be kept. Returns false if the link has dropped.
  virtual bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
                    const detail::Bytes& large) = 0;
  /// Nothing if no well-formed frame comes within the time. Throws LinkError for one that fails its authentication.
  virtual std::optional<Frame> receive(std::chrono::milliseconds patience) = 0;
  /// A process to which the link has dropped.
  virtual std::optional<int> dropped_link() = 0;
  /// Returns true if part of a frame may be arriving, as on a slow network. Call dropped_link() first.
  [[nodiscard]] virtual bool is_receiving() const { return false; }
};

/// A carrier that another can stand in front of, because it can wait for that one's frames together with its own.
class FarCarrier : public Carrier {
 public:
  /// Returns when a frame may have come, when `descriptor` is readable, or when the time is up.
  virtual void wait(int descriptor, std::chrono::milliseconds patience) = 0;
};

/// ZeroMQ, listening on `endpoint`. If `network` has a key, every frame is sealed.
std::unique_ptr<FarCarrier> make_socket_carrier(Network& network, const std::string& endpoint);

/// A ring in shared memory for each receiver on this host. `far` takes the frames for all other processes, and may be
/// null if there are none.
std::unique_ptr<Carrier> make_ring_carrier(std::unique_ptr<FarCarrier> far = nullptr);

}  // namespace bsp::transport
