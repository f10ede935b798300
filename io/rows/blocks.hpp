// A matrix as a directory of .rows files, each of which holds blocks of it. docs/rows-format.md gives the records.
#pragma once

#include "io/rows/records.hpp"

namespace bsp::io::rows {

/// Writes one part.
class BlockWriter {
 public:
  BlockWriter(const std::filesystem::path& path, Shape whole);

  void write(Block block, std::span<const double> values);
  void publish();

 private:
  AtomicFile output_;
  RecordWriter records_;
  std::vector<std::byte> value_;
};

bool holds_blocks(const Container& container);

/// Null if the files are not such parts. Throws InputError.
std::unique_ptr<MatrixSource> open_blocks(const std::filesystem::path& name, const std::vector<SharedFile>& parts);

}  // namespace bsp::io::rows
