#include "bsp/transport/socket.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <set>
#include <vector>

#include "bsp/transport/network.hpp"

namespace bsp::transport {
namespace {

detail::Bytes keep(zmq::message_t message) {
  auto holder = std::make_shared<detail::Holder<zmq::message_t>>(std::move(message));
  const std::span bytes(holder->owner.data<const std::byte>(), holder->owner.size());
  return {std::move(holder), bytes};
}

zmq::message_t refer_to(const detail::Bytes& bytes) {
  const auto release = [](void* /*data*/, void* reference) { delete static_cast<detail::Bytes*>(reference); };
  return {const_cast<std::byte*>(bytes.data()), bytes.size(), release, new detail::Bytes(bytes)};
}

}  // namespace

struct Socket::State {
  State(Network::State& owner, Guard chosen)
      : network(owner),
        guard(chosen),
        events(owner.context, zmq::socket_type::pair),
        socket(owner.context, zmq::socket_type::router) {}

  /// A listener or a connection keeps the options that the socket had when it was made.
  void set_options_for(const std::string& endpoint, bool listens) {
    // With this option ZeroMQ would turn an IPv4 address into an IPv6 one, which a host without IPv6 cannot use.
    socket.set(zmq::sockopt::ipv6, endpoint.starts_with("tcp://[") || endpoint.starts_with("tcp://*"));
    if (network.secret_key.empty() || !endpoint.starts_with("tcp:")) return;
    if (guard == Guard::password && listens) {
      socket.set(zmq::sockopt::plain_server, true);
    } else if (guard == Guard::password) {
      socket.set(zmq::sockopt::plain_username, "bsp");
      socket.set(zmq::sockopt::plain_password, network.public_key);
    } else {
      socket.set(zmq::sockopt::curve_secretkey, network.secret_key);
      socket.set(zmq::sockopt::curve_publickey, network.public_key);
      if (listens) socket.set(zmq::sockopt::curve_server, true);
      if (!listens) socket.set(zmq::sockopt::curve_serverkey, network.public_key);
    }
  }

  Network::State& network;
  Guard guard;

  zmq::socket_t events;
  zmq::socket_t socket;
  std::set<std::string, std::less<>> connected;
  /// The descriptors of the TCP connections that others have made.
  std::set<int> accepted;
  std::chrono::milliseconds patience{-1};
};

Socket::Socket(Network& network, Guard guard) : state_(std::make_unique<State>(*network.state_, guard)) {
  zmq::socket_t& socket = state_->socket;
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  socket.set(zmq::sockopt::router_mandatory, true);
  socket.set(zmq::sockopt::backlog, 4096);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(most_frame_bytes + 1024));  // CURVE adds a little.

  static std::atomic<int> monitors = 0;
  const std::string address = fmt::format("inproc://monitor-{}", monitors++);
  if (zmq_socket_monitor(socket.handle(), address.c_str(),
                         ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED) != 0)
    throw zmq::error_t();
  state_->events.set(zmq::sockopt::linger, 0);
  state_->events.set(zmq::sockopt::rcvhwm, 0);
  state_->events.connect(address);
}

// An event for a monitor whose reader has closed would block the I/O thread for ever.
Socket::~Socket() { zmq_socket_monitor(state_->socket.handle(), nullptr, 0); }

void Socket::drop_when_unreachable() { state_->socket.set(zmq::sockopt::tcp_maxrt, 60'000); }

std::string Socket::bind(const std::string& endpoint) {
  state_->set_options_for(endpoint, true);
  try {
    uninterrupted([&] { state_->socket.bind(endpoint); });
  } catch (const zmq::error_t& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", endpoint, error.what()));
  }
  return state_->socket.get(zmq::sockopt::last_endpoint);
}

void Socket::connect(const std::string& endpoint, const std::string& route) {
  state_->set_options_for(endpoint, false);
  state_->socket.set(zmq::sockopt::connect_routing_id, route);
  uninterrupted([&] { state_->socket.connect(endpoint); });
  state_->connected.insert(endpoint);
}

bool Socket::send(std::string_view route, std::span<const std::byte> head, const detail::Bytes& tail) {
  const auto send_part = [&](zmq::message_t part, bool more) {
    const auto flags = more ? zmq::send_flags::sndmore : zmq::send_flags::none;
    return uninterrupted([&] { return state_->socket.send(part, flags | zmq::send_flags::dontwait); }).has_value();
  };
  try {
    return send_part({route.data(), route.size()}, true) && send_part({head.data(), head.size()}, !tail.empty()) &&
           (tail.empty() || send_part(refer_to(tail), false));
  } catch (const zmq::error_t& error) {
    if (error.num() != EHOSTUNREACH) throw;
    return false;
  }
}

std::optional<Socket::Frame> Socket::receive(std::chrono::milliseconds patience) {
  zmq::socket_t& socket = state_->socket;
  const bool waits = patience.count() != 0;
  if (waits && std::exchange(state_->patience, patience) != patience) {
    socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
  }
  zmq::message_t part;
  if (zmq_msg_recv(part.handle(), socket.handle(), waits ? 0 : ZMQ_DONTWAIT) < 0) {
    if (errno != EAGAIN && errno != EINTR) throw zmq::error_t();
    return std::nullopt;
  }
  Frame frame{part.to_string()};
  for (bool more = part.more(), first = true; more; first = false) {
    if (!uninterrupted([&] { return socket.recv(part); })) throw std::logic_error("ZeroMQ delivered half a message");
    more = part.more();
    (first ? frame.head : frame.tail) = keep(std::exchange(part, zmq::message_t()));
  }
  return frame;
}

std::optional<std::string> Socket::dropped_connection() {
  zmq::message_t kind;
  zmq::message_t endpoint;
  while (uninterrupted([&] { return state_->events.recv(kind, zmq::recv_flags::dontwait); }) &&
         uninterrupted([&] { return state_->events.recv(endpoint); })) {
    std::uint16_t event = 0;
    std::memcpy(&event, kind.data(), sizeof event);
    std::int32_t descriptor = 0;
    std::memcpy(&descriptor, kind.data<std::byte>() + sizeof event, sizeof descriptor);
    if (event == ZMQ_EVENT_DISCONNECTED) state_->accepted.erase(descriptor);
    if (event == ZMQ_EVENT_ACCEPTED) {
      if (endpoint.to_string_view().starts_with("tcp:")) state_->accepted.insert(descriptor);
      continue;
    }
    // A listener is always there first, so ZeroMQ would retry in vain, unless it met a Unix socket's full backlog.
    const bool has_failed = event == ZMQ_EVENT_DISCONNECTED || endpoint.to_string_view().starts_with("tcp:");
    if (has_failed && state_->connected.contains(endpoint.to_string_view())) return endpoint.to_string();
  }
  return std::nullopt;
}

bool Socket::is_receiving() const {
  constexpr std::uint32_t recent_milliseconds = 200;
  return std::ranges::any_of(state_->accepted, [](int descriptor) {
    tcp_info info{};
    socklen_t size = sizeof info;
    return ::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_last_data_recv < recent_milliseconds;
  });
}

void Socket::wait(std::span<const int> descriptors, std::chrono::milliseconds patience) {
  std::vector<zmq_pollitem_t> items{{state_->socket.handle(), 0, ZMQ_POLLIN, 0},
                                    {state_->events.handle(), 0, ZMQ_POLLIN, 0}};
  for (const int descriptor : descriptors) items.push_back({nullptr, descriptor, ZMQ_POLLIN, 0});
  if (zmq_poll(items.data(), static_cast<int>(items.size()), patience.count()) < 0 && errno != EINTR) {
    throw zmq::error_t();
  }
}

}  // namespace bsp::transport
