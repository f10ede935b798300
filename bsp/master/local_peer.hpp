#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bsp/launch/process.hpp"
#include "bsp/master/terminal.hpp"

namespace bsp::master {

/// A peer's process, and the relay that turns what it prints into whole, tagged lines.
class LocalPeer {
 public:
  /// With a `log_dir`, the lines also go to the peer's log there.
  LocalPeer(int index, const launch::Command& command, const std::filesystem::path& log_dir);

  launch::Process& process() { return process_; }

  /// Appends the pipes that are still open.
  void add_descriptors(std::vector<int>& descriptors) const;
  /// Passes on the whole lines that are ready.
  void relay(Terminal& terminal);
  /// Passes on all that is left, a last half line too. For a process that has ended.
  void drain(Terminal& terminal);

 private:
  struct Stream {
    launch::Pipe pipe;
    std::string partial;
  };

  /// Returns false if there was nothing to read.
  bool read_once(Stream& stream, Terminal& terminal);
  void print(Stream& stream, std::size_t bytes, Terminal& terminal);

  std::string tag_;
  io::Descriptor log_;
  /// stdout, then stderr.
  std::array<Stream, 2> streams_;
  launch::Process process_;
};

}  // namespace bsp::master
