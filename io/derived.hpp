// Matrices that are made from others.
#pragma once

#include "io/format.hpp"

namespace bsp::io {

/// The rows of each part in turn. Throws InputError if their widths differ.
std::unique_ptr<MatrixSource> stacked(const std::vector<SharedFile>& parts, const ReadOptions& options);

std::unique_ptr<MatrixSource> transposed(Matrix matrix);

/// Calls `work(row, cols)` for every entry once, tile by tile, so that a transposing copy stays in cache.
template <class Work>
void for_each_tile_row(Range rows, std::size_t cols, Work work) {
  constexpr std::size_t side = 64;
  for (std::size_t top = rows.begin; top < rows.end; top += side) {
    for (std::size_t col = 0; col < cols; col += side) {
      for (std::size_t row = top; row < std::min(top + side, rows.end); ++row) {
        work(row, Range{col, std::min(col + side, cols)});
      }
    }
  }
}

}  // namespace bsp::io
