#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "bsp/os/process.hpp"

namespace bsp::os {

/// A child, and the relay that turns what it prints into whole lines.
class CapturedProcess {
  struct Stream {
    Pipe pipe;
    std::string partial;
  };

  /// stdout, then stderr.
  std::array<Stream, 2> streams_;

 public:
  /// Takes one or more lines, each with its line end.
  using Printer = std::function<void(bool to_stdout, std::string_view lines)>;

  CapturedProcess(const Command& command, Printer print);

  /// Appends the pipes that are still open.
  void add_descriptors(std::vector<int>& descriptors) const;
  /// Passes on the whole lines that are ready.
  void relay();
  /// Passes on all that is left, a last half line too. For a process that has ended.
  void drain();

  Process process;

 private:
  /// Returns false if there was nothing to read.
  bool read_once(Stream& stream);
  void print(Stream& stream, std::size_t bytes);

  Printer print_;
};

}  // namespace bsp::os
