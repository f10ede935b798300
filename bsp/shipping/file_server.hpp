#pragma once

#include <map>
#include <set>
#include <thread>

#include "bsp/transport/control.hpp"
#include "bsp/wire/file_protocol.hpp"
#include "bsp/wire/protocol.hpp"
#include "io/file.hpp"

namespace bsp::shipping {

/// Serves the inputs and the checkpoints of one attempt to the hosts that cannot see them, on a thread of its own. It
/// serves no other file, and only to those who have the attempt's key.
class FileServer {
 public:
  /// `network` must outlive this object. `endpoint` is what to bind.
  FileServer(transport::Network& network, wire::Membership membership, const wire::JobSpec& job,
             const std::string& endpoint);

  [[nodiscard]] int port() const { return port_; }

  struct Shipment {
    std::set<std::string> hosts;
    std::uint64_t bytes = 0;
  };

  /// Stops serving, and returns what has gone to or come from the hosts, by the name of its input.
  std::map<std::string, Shipment> stop();

 private:
  void serve(const std::stop_token& stop);
  wire::FileReply answer(const wire::FileRequest& request, int peer);
  [[nodiscard]] bool is_part_of_checkpoint(const std::filesystem::path& path) const;

  transport::ControlSocket socket_;
  int port_;
  /// From each file that may be read to the name of its input.
  std::map<std::string, std::string> inputs_;
  std::filesystem::path checkpoints_;
  std::vector<std::string> hosts_;
  std::map<std::string, Shipment> shipped_;
  std::jthread thread_;
};

}  // namespace bsp::shipping
