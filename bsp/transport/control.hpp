// The control link between the master and each peer. It is apart from the mesh, so that it never waits behind data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <bsp/codec.hpp>

#include "bsp/transport/socket.hpp"
#include "bsp/wire/frame.hpp"

namespace bsp::transport {

struct ControlMessage {
  int from = 0;
  wire::Kind kind = wire::Kind::hello;
  std::string route;
  std::vector<std::byte> body;

  template <class T>
  [[nodiscard]] T as() const {
    return detail::unpack<T>(std::span(body));
  }
};

/// Sends and receives whole control messages on a socket. One thread at a time may use it.
class ControlSocket {
 public:
  ControlSocket(Network& network, wire::Membership membership, int self, int peer_count)
      : socket_(network), membership_(membership), self_(self), members_(static_cast<std::size_t>(peer_count) + 1) {}

  Socket& socket() { return socket_; }

  /// A message to a process that has gone is dropped, and then the result is false.
  template <class T>
  bool send(std::string_view route, wire::Kind kind, const T& message) {
    return send_bytes(route, kind, detail::flatten(message));
  }
  bool send_bytes(std::string_view route, wire::Kind kind, const detail::Bytes& body);

  /// The next message that is already here.
  std::optional<ControlMessage> receive();

 private:
  Socket socket_;
  wire::Membership membership_;
  int self_;
  std::size_t members_;
  std::map<std::string, std::vector<std::byte>> partial_;
};

}  // namespace bsp::transport
