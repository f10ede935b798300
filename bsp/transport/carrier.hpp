#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "bsp/transport/socket.hpp"
#include "bsp/wire/frame.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::transport {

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

  virtual ~Carrier() = default;

  /// Where others reach this process.
  [[nodiscard]] virtual std::string endpoint() const = 0;
  virtual void join(const std::vector<wire::Address>& addresses) = 0;

  /// The payload is `small`, which is copied, or `large`, which may be kept. Returns false if the link has dropped.
  virtual bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
                    const detail::Bytes& large) = 0;
  /// Nothing if no well-formed frame comes within the time.
  virtual std::optional<Frame> receive(std::chrono::milliseconds patience) = 0;
  /// A process to which the link has dropped.
  virtual std::optional<int> dropped_link() = 0;
};

/// ZeroMQ, listening on `endpoint`.
std::unique_ptr<Carrier> make_socket_carrier(Network& network, const std::string& endpoint);

enum class Role : std::uint8_t { peer, master };

/// A ring in shared memory for each receiver, for the processes of one host.
std::unique_ptr<Carrier> make_ring_carrier(Role role);

}  // namespace bsp::transport
