#include "bsp/shipping/file_server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "bsp/os/addresses.hpp"
#include "bsp/os/wakeup.hpp"
#include "io/checksum.hpp"

namespace bsp::shipping {

FileServer::FileServer(transport::Network& network, wire::Membership membership, const wire::JobSpec& job,
                       const std::string& endpoint)
    : socket_(network, membership, job.peers, job.peers),
      port_(os::port_of(socket_.socket().bind(endpoint))),
      checkpoints_(job.checkpoints.directory) {
  for (const wire::InputSource& source : job.sources) {
    if (!source.mirror.masters.empty()) continue;
    for (const io::Object& file : source.listing.objects) inputs_[file.path] = source.name;
  }
  for (const wire::InputSpec& input : job.inputs) {
    for (const wire::InputFile& file : input.files) {
      if (!file.copy.empty()) inputs_[file.copy] = job.sources[file.source].name;
    }
  }
  for (const wire::Address& address : job.addresses) hosts_.push_back(address.host);
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

std::map<std::string, FileServer::Shipment> FileServer::stop() {
  thread_ = {};
  return std::exchange(shipped_, {});
}

void FileServer::serve(const std::stop_token& stop) {
  const os::Wakeup wakeup;
  const std::stop_callback wake(stop, [&] { wakeup.notify(); });
  while (!stop.stop_requested()) {
    socket_.socket().dropped_connection();  // This only empties the queue.
    const std::optional<transport::ControlMessage> message = socket_.receive();
    if (!message) {
      socket_.socket().wait(std::array{wakeup.fd()}, std::chrono::seconds(1));
      continue;
    }
    wire::FileReply reply;
    try {
      reply = answer(message->as<wire::FileRequest>(), message->from);
    } catch (const std::exception& error) {
      reply.error = error.what();
    }
    socket_.send(message->route, wire::Kind::file, reply);
  }
}

bool FileServer::is_part_of_checkpoint(const std::filesystem::path& path) const {
  return !checkpoints_.empty() && path.parent_path() == checkpoints_ &&
         path.filename().native().starts_with("round-") && path.extension() != ".manifest";
}

wire::FileReply FileServer::answer(const wire::FileRequest& request, int peer) {
  using Action = wire::FileRequest::Action;
  const bool is_input = request.action == Action::read && inputs_.contains(request.path);
  if ((!is_input && !is_part_of_checkpoint(request.path)) || request.size > wire::most_file_bytes)
    throw InputError(request.path, "is not a file that the master serves");
  Shipment& shipment = shipped_[is_input ? inputs_[request.path] : "the checkpoints"];
  shipment.hosts.insert(hosts_.at(peer));
  shipment.bytes += request.size + request.bytes.size();
  if (request.action == Action::read) {
    std::vector<std::byte> bytes(request.size);
    io::File::open(request.path).read_at(request.offset, bytes);
    const std::uint64_t sum = io::checksum(bytes);
    return {.bytes = std::move(bytes), .checksum = sum};
  }
  const io::File file(io::Descriptor(::open(request.path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)),
                      request.path);
  if (file.fd() < 0) io::throw_errno("cannot write " + request.path);
  if (io::checksum(request.bytes) != request.checksum)
    throw InputError(request.path, "was damaged on its way to the master");
  file.write_at(request.offset, request.bytes);
  if (request.action == Action::sync && ::fdatasync(file.fd()) != 0) io::throw_errno("cannot write " + request.path);
  return {};
}

}  // namespace bsp::shipping
