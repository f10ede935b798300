#include "bsp/transport/control.hpp"

#include <algorithm>

namespace bsp::transport {

bool ControlSocket::send_bytes(std::string_view route, wire::Kind kind, const detail::Bytes& body) {
  wire::FrameHeader header = wire::make_header(membership_, self_, kind);
  header.size = body.size();
  std::size_t sent = 0;
  do {
    const std::size_t size = std::min(Socket::most_frame_bytes, body.size() - sent);
    if (!socket_.send(route, std::as_bytes(std::span(&header, 1)), body.slice(sent, size))) return false;
    sent += size;
  } while (sent < body.size());
  return true;
}

std::optional<ControlMessage> ControlSocket::receive() {
  while (auto frame = socket_.receive({})) {
    const auto header = wire::parse_header(frame->head);
    if (!header || !wire::is_ours(*header, membership_, members_)) continue;
    std::vector<std::byte>& body = partial_[frame->route];
    body.insert(body.end(), frame->tail.begin(), frame->tail.end());
    if (body.size() < header->size) continue;
    return ControlMessage{static_cast<int>(header->from), header->kind, frame->route, std::exchange(body, {})};
  }
  return std::nullopt;
}

}  // namespace bsp::transport
