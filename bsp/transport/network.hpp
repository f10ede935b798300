// For the two files that call ZeroMQ.
#pragma once

#include <zmq.hpp>

#include <cerrno>
#include <string>
#include <thread>

#include "bsp/transport/socket.hpp"

namespace bsp::transport {

/// Repeats a call that a signal has cut short.
template <class Call>
auto uninterrupted(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

struct Network::State {
  zmq::context_t context;
  /// Empty if TCP goes unencrypted.
  std::string secret_key;
  std::string public_key;
  std::jthread gatekeeper;
};

}  // namespace bsp::transport
