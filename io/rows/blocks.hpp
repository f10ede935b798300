// A matrix as a directory of .rows files, each of which holds blocks of it. docs/rows-format.md gives the records.
#pragma once

#include "io/rows/records.hpp"

namespace bsp::io::rows {

/// Writes one part.
class BlockWriter {
 public:
  BlockWriter(const std::filesystem::path& path, MatrixSpec whole);

  /// `entries` are row-major, and have the type of the whole matrix.
  void write(Block block, std::span<const std::byte> entries);
  void publish();

 private:
  AtomicFile output_;
  std::size_t entry_bytes_;
  RecordWriter records_;
  std::vector<std::byte> value_;
};

bool holds_blocks(const Container& container);

/// Null if the files are not such parts. Throws InputError.
std::unique_ptr<MatrixSource> open_blocks(const std::filesystem::path& name, const std::vector<SharedFile>& parts);

}  // namespace bsp::io::rows
