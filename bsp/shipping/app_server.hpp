#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "io/file.hpp"
#include "io/workers.hpp"

namespace bsp::shipping {

/// Hands the app and its libraries to hosts that cannot see them. Such a host has nothing of bsp's yet, so it speaks
/// plain TCP from a shell. The archive is made when the first host asks.
class AppServer {
 public:
  /// It listens on all addresses, and keeps the archive in `folder`, which it makes.
  AppServer(std::filesystem::path app, std::filesystem::path folder);

  /// Returns the script that fetches and starts the app. It holds secrets, as the ticket does.
  [[nodiscard]] std::string script(const std::vector<std::string>& own_addresses) const;

  struct Shipment {
    std::set<std::string> hosts;
    std::uint64_t bytes = 0;
    /// It says why the archive could not be made, if so.
    std::string problem;
  };

  /// Returns what has happened since the last call.
  Shipment take_shipment();

 private:
  void accept_until(const std::stop_token& stop);
  void serve(const io::Descriptor& connection, const std::stop_token& stop);
  void pack();

  std::filesystem::path app_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> modules_;
  /// A host shows the password to get the archive. The secret never crosses the connection, and proves the archive.
  std::string password_;
  std::string secret_;
  io::Descriptor listener_;
  int port_ = 0;

  std::mutex packing_mutex_;
  bool is_packed_ = false;
  std::mutex mutex_;
  Shipment shipment_;
  io::Workers senders_{32};
  std::jthread acceptor_;
};

}  // namespace bsp::shipping
