#include "bsp/shipping/master_files.hpp"

#include <bsp/error.hpp>

#include "bsp/transport/carrier.hpp"
#include "io/checksum.hpp"

namespace bsp::shipping {

using Action = wire::FileRequest::Action;

void MasterFiles::read(const io::Object& object, std::uint64_t offset, std::span<std::byte> bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += wire::most_file_bytes) {
    const std::size_t size = std::min(wire::most_file_bytes, bytes.size() - done);
    const wire::FileReply reply = ask({Action::read, object.path, offset + done, size});
    if (reply.bytes.size() != size || io::checksum(reply.bytes) != reply.checksum)
      throw std::runtime_error(object.path + " was damaged on its way from the master");
    std::ranges::copy(reply.bytes, bytes.subspan(done).begin());
  }
}

void MasterFiles::write(const std::string& path, std::span<const std::byte> bytes) {
  std::size_t done = 0;
  do {
    const auto piece = bytes.subspan(done, std::min(wire::most_file_bytes, bytes.size() - done));
    const Action action = done + piece.size() == bytes.size() ? Action::sync : Action::write;
    ask({action, path, done, 0, detail::Bytes::copy_of(piece), io::checksum(piece)});
    done += piece.size();
  } while (done < bytes.size());
}

wire::FileReply MasterFiles::ask(const wire::FileRequest& request) {
  const std::string route = "master";
  std::call_once(has_network_, [&] { network_.emplace(access_.key); });
  auto& [mutex, socket] = lines_[requests_++ % connections];
  const std::lock_guard lock(mutex);
  if (!socket) {
    socket.emplace(*network_, access_.membership, access_.peer,
                   access_.peers);  // NOLINT(bugprone-unchecked-optional-access)
    socket->socket().drop_when_unreachable();
    socket->socket().connect(access_.endpoint, route);
  }
  socket->send(route, wire::Kind::file, request);
  while (true) {
    if (const auto message = socket->receive()) {
      auto reply = message->as<wire::FileReply>();
      if (!reply.error.empty()) throw InputError("on the master, " + reply.error);
      return reply;
    }
    if (socket->socket().dropped_connection()) break;
    socket->socket().wait({}, std::chrono::seconds(1));
  }
  socket.reset();
  throw transport::LinkError("the connection for the master's files has dropped");
}

}  // namespace bsp::shipping
