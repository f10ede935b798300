// The file that --debug keeps for each peer. The peer appends its debug lines, and the master all that it printed.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "io/file.hpp"

namespace bsp::launch {

/// No descriptor if `directory` is empty.
inline io::Descriptor open_peer_log(const std::filesystem::path& directory, int peer, int more_flags = 0) {
  if (directory.empty()) return {};
  const auto path = directory / ("peer-" + std::to_string(peer) + ".log");
  io::Descriptor log(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | more_flags, 0666));
  if (!log) io::throw_errno("cannot write " + path.string());
  return log;
}

inline void append_to_log(const io::Descriptor& log, std::string_view text) {
  if (log && ::write(log.get(), text.data(), text.size()) < 0) io::throw_errno("cannot write a peer's log");
}

}  // namespace bsp::launch
