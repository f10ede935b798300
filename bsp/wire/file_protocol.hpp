// What a peer asks of the master's files, if its own host cannot see them.
#pragma once

#include <string>

#include <bsp/codec.hpp>

namespace bsp::wire {

struct FileRequest {
  enum class Action : std::uint8_t { read, write, sync };

  Action action = Action::read;
  std::string path;
  std::uint64_t offset = 0;
  /// Of what is to be read.
  std::uint64_t size = 0;
  /// What is to be written, and its checksum.
  Array<std::byte> bytes{};
  std::uint64_t checksum = 0;

  auto fields() { return std::tie(action, path, offset, size, bytes, checksum); }
};

struct FileReply {
  /// It is empty if all is well.
  std::string error{};
  Array<std::byte> bytes{};
  std::uint64_t checksum = 0;

  auto fields() { return std::tie(error, bytes, checksum); }
};

/// No request reads or writes more than this.
inline constexpr std::size_t most_file_bytes = std::size_t{4} << 20;

}  // namespace bsp::wire
