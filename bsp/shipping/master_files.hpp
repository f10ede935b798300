#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "bsp/transport/control.hpp"
#include "bsp/wire/file_protocol.hpp"
#include "io/store/store.hpp"

namespace bsp::shipping {

/// The master's FileServer as a store, for a peer. It connects at its first use. Threads may share it.
class MasterFiles final : public io::Store {
 public:
  struct Access {
    std::string endpoint;
    std::string key;
    wire::Membership membership;
    int peer = 0;
    int peers = 0;
  };

  /// So many requests of one peer may be on their way. Each takes a descriptor in the master.
  static constexpr std::size_t connections = 2;

  explicit MasterFiles(Access access) : access_(std::move(access)) {}

  /// The master has told its peers of all files that they may ask for.
  std::optional<io::Object> find(const std::string& /*path*/) override { return std::nullopt; }
  void read(const io::Object& object, std::uint64_t offset, std::span<std::byte> bytes) override;
  /// Makes a part of a checkpoint, and returns once it is on the master's disk.
  void write(const std::string& path, std::span<const std::byte> bytes);

 private:
  struct Line {
    std::mutex mutex;
    std::optional<transport::ControlSocket> socket;
  };

  wire::FileReply ask(const wire::FileRequest& request);

  Access access_;
  /// It is not the peer's own network, since an app may keep a matrix, and so this object, for longer than that.
  std::optional<transport::Network> network_;
  std::once_flag has_network_;
  std::array<Line, connections> lines_;
  std::atomic<std::size_t> requests_ = 0;
};

}  // namespace bsp::shipping
