// ZeroMQ, behind an interface that the rest of the runtime uses.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <bsp/array.hpp>

namespace bsp::transport {

/// A new key for CURVE, as 40 characters.
std::string new_secret_key();

/// ZeroMQ's I/O thread. It must outlive its sockets.
class Network {
 public:
  /// With a key, every TCP connection is guarded by it, in the way that its socket has chosen.
  explicit Network(std::string secret_key = "");
  ~Network();

  [[nodiscard]] bool has_key() const;

 private:
  friend class Socket;
  struct State;
  std::unique_ptr<State> state_;
};

/// A ROUTER socket with unlimited queues that never drops a frame in silence and never lingers. Its users bound what
/// is in flight. One thread at a time may use it.
class Socket {
 public:
  struct Frame {
    /// Sending to this route answers the sender.
    std::string route;
    detail::Bytes head;
    detail::Bytes tail;
  };

  /// Frames above this size are refused, with their connection.
  static constexpr std::size_t most_frame_bytes = std::size_t{1} << 20;

  enum class Guard : std::uint8_t {
    /// CURVE encrypts the connection, and admits only those who hold the network's key.
    curve,
    /// The connection is open to view, so its user must seal every frame. A password made from the network's key keeps
    /// out those who have merely found the port.
    password,
  };

  explicit Socket(Network& network, Guard guard = Guard::curve);
  ~Socket();

  /// Makes later connections drop once their other host has been unreachable for a while.
  void drop_when_unreachable();

  /// Returns the endpoint as bound, with the port that the system chose.
  std::string bind(const std::string& endpoint);
  /// Frames can be sent to `route` at once; they wait for the connection.
  void connect(const std::string& endpoint, const std::string& route);

  /// Copies `head`, and keeps a reference to `tail` until it has left. Returns false if the route has gone.
  bool send(std::string_view route, std::span<const std::byte> head, const detail::Bytes& tail = {});

  /// Nothing if no frame comes within the time, or if a signal cuts the wait short.
  std::optional<Frame> receive(std::chrono::milliseconds patience);

  /// The endpoint of a connection of this socket's that has dropped, or could not be made.
  std::optional<std::string> dropped_connection();

  /// Returns true if bytes have just come on a TCP connection that this socket has accepted, though they may not make a
  /// whole frame yet. It knows of the connections up to the last call of dropped_connection().
  [[nodiscard]] bool is_receiving() const;

  /// Waits for a frame, a dropped connection or input on one of `descriptors`, for `patience` at most.
  void wait(std::span<const int> descriptors, std::chrono::milliseconds patience);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bsp::transport
