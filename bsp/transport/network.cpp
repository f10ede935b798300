#include "bsp/transport/network.hpp"

#include <zmq_addon.hpp>

#include <array>

namespace bsp::transport {

namespace {

using KeyText = std::array<char, 41>;

/// Answers ZeroMQ's question about each client (its RFC 27, ZAP). CURVE alone would admit anyone who knows the
/// server's public key.
void admit_only(zmq::socket_t socket, const std::string& public_key) {
  std::array<std::uint8_t, 32> key{};
  ::zmq_z85_decode(key.data(), public_key.c_str());
  try {
    for (zmq::multipart_t request; uninterrupted([&] { return request.recv(socket); });) {
      const bool has_key = request.size() == 7 && request[5].to_string_view() == "CURVE" &&
                           request[6] == zmq::message_t(key.data(), key.size());
      const bool has_password =
          request.size() == 8 && request[5].to_string_view() == "PLAIN" && request[7].to_string_view() == public_key;
      zmq::multipart_t reply;
      for (const std::string& part :
           {std::string("1.0"), request.at(1).to_string(), std::string(has_key || has_password ? "200" : "400")})
        reply.addstr(part);
      for (int empty = 0; empty < 3; ++empty) reply.addstr("");
      while (!reply.empty()) {
        zmq::message_t part = reply.pop();
        uninterrupted(
            [&] { return socket.send(part, reply.empty() ? zmq::send_flags::none : zmq::send_flags::sndmore); });
      }
    }
  } catch (const zmq::error_t& error) {
    if (error.num() != ETERM) throw;
  }
}

}  // namespace

std::string new_secret_key() {
  KeyText public_key{};
  KeyText secret_key{};
  if (::zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) {
    throw std::runtime_error(
        "this ZeroMQ was built without CURVE; on a trusted network, -D bsp.transport.encrypt=false does without");
  }
  return secret_key.data();
}

Network::Network(std::string secret_key) : state_(std::make_unique<State>()) {
  if (secret_key.empty()) return;
  KeyText public_key{};
  if (secret_key.size() + 1 != public_key.size() || ::zmq_curve_public(public_key.data(), secret_key.c_str()) != 0) {
    throw std::runtime_error("the job's key cannot be used");
  }
  state_->secret_key = std::move(secret_key);
  state_->public_key = public_key.data();
  zmq::socket_t handler(state_->context, zmq::socket_type::rep);
  handler.set(zmq::sockopt::linger, 0);
  handler.bind("inproc://zeromq.zap.01");
  state_->gatekeeper = std::jthread(admit_only, std::move(handler), state_->public_key);
}

Network::~Network() { state_->context.shutdown(); }

bool Network::has_key() const { return !state_->secret_key.empty(); }

}  // namespace bsp::transport
