#include "kernels/cpu/blas_gemm.hpp"

#include <algorithm>
#include <span>

#include <bsp/core/convert.hpp>

#include "kernels/cpu/block_products.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels::cpu {
namespace {

/// What OpenBLAS cannot read in place is formed in blocks of at most this size, which bounds the memory.
constexpr GemmShape largest_block{1024, 512, 1024};

template <class T, class Ref>
MatrixView<T> view_of(const Ref& matrix) {
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.stride};
}

/// Returns `tile` of the sum of the blocks `terms` of `matrix`. `sum` and `spare` each have room for the tile.
template <class T>
MatrixView<const T> sum_of(const ConstMatrixRef& matrix, std::span<const Term> terms, const Tile& tile, T* sum,
                           T* spare) {
  const MatrixRef total(sum, tile.rows, tile.cols);
  const ConstMatrixRef first = existing_part(matrix, terms.front(), tile);
  if (terms.size() == 1 && terms.front().sign == 1 && first.rows * first.cols == tile.size()) {
    if (first.has_rows_of(total.type)) return view_of<const T>(first);
    convert(first, total);
    return view_of<const T>(total);
  }
  std::fill_n(sum, tile.size(), T{});
  for (const Term& term : terms) {
    ConstMatrixRef part = existing_part(matrix, term, tile);
    if (!part.has_rows_of(total.type)) {
      convert(part, {spare, part.rows, part.cols});
      part = {spare, part.rows, part.cols};
    }
    store_scaled(part, total.part(0, 0, part.rows, part.cols), term.sign, 1);
  }
  return view_of<const T>(total);
}

}  // namespace

BlasGemm::BlasGemm(int threads)
    : blas_(core::Library(module_path("blas")).symbol<const BlasModule>("bsp_blas_module")) {
  blas_->start(threads);
}

void BlasGemm::operator()(const Gemm& product) {
  if (product.c.type == ElementType::f64) return multiply<double>(product, blas_->multiply_doubles);
  multiply<float>(product, blas_->multiply_floats);
}

template <class T>
void BlasGemm::multiply(const Gemm& product, BlasModule::Gemm<T> gemm) {
  const ConstMatrixRef& a = product.a;
  const ConstMatrixRef& b = product.b;
  const BlockProducts blocks({a.rows, a.cols, b.cols}, product.options.strassen_depth);
  if (blocks.products.size() == 1 && a.has_rows_of(product.c.type) && b.has_rows_of(product.c.type) &&
      product.alpha == 1 && (product.beta == 0 || product.beta == 1)) {
    return gemm(view_of<const T>(a), view_of<const T>(b), view_of<T>(product.c), product.beta == 1);
  }
  const auto [m, k, n] = blocks.shape;
  const GemmShape step{even_step(m, largest_block.m), even_step(k, largest_block.k), even_step(n, largest_block.n)};
  const std::size_t operand_entries = std::max(step.m, step.n) * step.k;
  T* const left = workspace_.reserve<T>(3 * operand_entries + step.m * step.n);
  T* const right = left + operand_entries;
  T* const spare = right + operand_entries;
  const auto multiply_tile = [&](const BlockProduct& terms, const Tile& tile) {
    const MatrixView<T> sums{spare + operand_entries, tile.rows, tile.cols};
    for (std::size_t inner = 0; inner < k; inner += step.k) {
      const std::size_t depth = std::min(step.k, k - inner);
      gemm(sum_of(a, terms.a, {tile.row, inner, tile.rows, depth}, left, spare),
           sum_of(b, terms.b, {inner, tile.col, depth, tile.cols}, right, spare), sums, inner != 0);
    }
    for (const Term& block : terms.c) {
      const MatrixRef c = existing_part(product.c, block, tile);
      store_scaled(sums.part({0, 0, c.rows, c.cols}), c, product.alpha * block.sign, block.is_first ? product.beta : 1);
    }
  };
  for (const BlockProduct& terms : blocks.products) {
    for (std::size_t row = 0; row < m; row += step.m) {
      for (std::size_t col = 0; col < n; col += step.n)
        multiply_tile(terms, {row, col, std::min(step.m, m - row), std::min(step.n, n - col)});
    }
  }
}

}  // namespace bsp::kernels::cpu
