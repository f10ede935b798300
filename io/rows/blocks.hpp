// A matrix as a directory of .rows files, each of which holds blocks of it. docs/rows-format.md gives the records.
#pragma once

#include "io/rows/records.hpp"

namespace bsp::io::rows {

/// Says which run wrote a part.
struct PartOrigin {
  /// All parts of a matrix have the same. It is empty unless parts of other jobs may lie beside them.
  std::string job{};
  /// Where the blocks of two attempts overlap, those of the later one count.
  int attempt = 0;
};

/// Writes one part.
class BlockWriter {
 public:
  /// With `lent`, the part goes to that open file, and `path` only names it.
  BlockWriter(const std::filesystem::path& path, MatrixSpec whole, const PartOrigin& origin = {},
              std::optional<int> lent = std::nullopt);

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
