// A matrix product as a list of equal products of sums of blocks. The classic algorithm is the list of one, and each
// level of Strassen's recursion makes it seven times as long.
#pragma once

#include <vector>

#include <bsp/kernels/gemm.hpp>

namespace bsp::kernels::cpu {

/// A block of a matrix, by the position of its first entry, and the sign that it has in a sum.
/// Whatever part of the block lies outside the matrix counts as zeros.
struct Term {
  std::size_t row = 0;
  std::size_t col = 0;
  int sign = 1;
  /// For a block of C: no earlier product adds to it.
  bool is_first = false;
};

/// The sum of the blocks `a` times the sum of the blocks `b` is added to each block in `c`.
struct BlockProduct {
  std::vector<Term> a;
  std::vector<Term> b;
  std::vector<Term> c;
};

struct BlockProducts {
  /// Cuts a product for up to `levels` levels of Strassen's recursion. Where there is more than one block, the blocks
  /// of C have multiples of `row_unit` rows and `col_unit` columns.
  BlockProducts(GemmShape whole, int levels, std::size_t row_unit = 1, std::size_t col_unit = 1);

  /// The sizes of each product.
  GemmShape shape;
  std::vector<BlockProduct> products;
};

/// Returns the part of `matrix` that exists of `tile` in the block `term`. It may have no rows or no columns.
template <class Ref>
Ref existing_part(const Ref& matrix, const Term& term, const Tile& tile) {
  const std::size_t row = std::min(matrix.rows, term.row + tile.row);
  const std::size_t col = std::min(matrix.cols, term.col + tile.col);
  return matrix.part(row, col, std::min(tile.rows, matrix.rows - row), std::min(tile.cols, matrix.cols - col));
}

}  // namespace bsp::kernels::cpu
