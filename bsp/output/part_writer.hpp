#pragma once

#include "bsp/wire/output_protocol.hpp"
#include "io/rows/blocks.hpp"

namespace bsp::output {

/// Writes one process's blocks as parts in a directory, on a file system or in a store.
class PartWriter {
 public:
  /// `writer` is the number of the process.
  PartWriter(wire::Route route, int writer, io::MatrixSpec spec, std::filesystem::path scratch_dir)
      : route_(std::move(route)), writer_(writer), spec_(spec), scratch_dir_(std::move(scratch_dir)) {}

  void write(io::Block block, std::span<const std::byte> entries);
  /// Completes the present part, which may be empty, and returns its name and its blocks. Later blocks begin another.
  wire::Notice commit();

 private:
  void begin();

  wire::Route route_;
  int writer_;
  io::MatrixSpec spec_;
  std::filesystem::path scratch_dir_;
  int parts_begun_ = 0;
  wire::Notice notice_;
  /// A part for a store waits here, and goes in one request, which leaves nothing behind if the peer dies.
  std::optional<io::File> scratch_;
  std::unique_ptr<io::rows::BlockWriter> part_;
};

}  // namespace bsp::output
