// Preloaded into a job, this stands in for a network that changes what peer 0 sends to peer 1. It acts on the messages
// that the peer hands to ZeroMQ, which are sealed by then. TAMPERING names what it does to the frame numbered FRAME.
#include <dlfcn.h>
#include <zmq.h>

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

namespace {

/// The route, and then the frame in one part or two.
using Message = std::vector<std::string>;

int really_send(zmq_msg_t* part, void* socket, int flags) {
  static const auto send = reinterpret_cast<decltype(&zmq_msg_send)>(::dlsym(RTLD_NEXT, "zmq_msg_send"));
  return send(part, socket, flags);
}

void send_whole(const Message& message, void* socket) {
  for (const std::string& bytes : message) {
    zmq_msg_t part;
    ::zmq_msg_init_size(&part, bytes.size());
    bytes.copy(static_cast<char*>(::zmq_msg_data(&part)), bytes.size());
    if (really_send(&part, socket, &bytes == &message.back() ? 0 : ZMQ_SNDMORE) < 0) ::zmq_msg_close(&part);
  }
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void tamper(Message message, void* socket) {
  static int frames = 0;
  static Message held;
  const std::string how = variable("TAMPERING");
  const int past_target = frames++ - std::stoi(variable("FRAME"));
  if (how == "drop_from_then_on" && past_target >= 0) return;
  if (past_target == 0) {
    if (how == "alter_payload") message.back().back() ^= 1;
    if (how == "alter_header") message[1][24] ^= 1;
    if (how == "alter_version") message[1][0] ^= 2;
    if (how == "cut_short") message.back().pop_back();
    if (how == "replay") send_whole(message, socket);
    if (how == "reorder") return held.swap(message);
  }
  send_whole(message, socket);
  send_whole(std::exchange(held, {}), socket);
}

}  // namespace

extern "C" int zmq_msg_send(zmq_msg_t* part, void* socket,
                            int flags) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  thread_local Message taken;
  thread_local bool is_first_part = true;
  const std::string bytes(static_cast<const char*>(::zmq_msg_data(part)), ::zmq_msg_size(part));
  const bool is_last_part = (flags & ZMQ_SNDMORE) == 0;
  const bool starts_one =
      std::exchange(is_first_part, is_last_part) && bytes == "1" && variable("BSP_PEER_INDEX") == "0";
  if (taken.empty() && !starts_one) return really_send(part, socket, flags);
  taken.push_back(bytes);
  if (is_last_part) tamper(std::exchange(taken, {}), socket);
  return static_cast<int>(bytes.size());
}
