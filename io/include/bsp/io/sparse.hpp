/// \file
/// Reading a sparse matrix without making it dense.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// One stored entry of a sparse matrix. Entries that have the same place add up.
struct SparseEntry {
  /// The entry's row, from 0.
  std::size_t row = 0;
  /// The entry's column, from 0.
  std::size_t col = 0;
  /// The entry's value.
  double value = 1;
};

/// Returns the entries whose lines start in `bytes` of a Matrix Market coordinate file, in the order of the file.
///
/// `text` is the whole file, as Peer::texts() gives it, and adjacent ranges yield every entry once. An entry of a
/// symmetric file is followed by its mirror image. Throws InputError, which names `file`, if the header or one of these
/// lines is bad. It does not count the file's lines, as Job::outline() does.
std::vector<SparseEntry> read_sparse_entries(std::string_view text, Range bytes, const std::filesystem::path& file);

}  // namespace bsp::io
