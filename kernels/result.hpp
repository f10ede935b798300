// What every back end does with the sums of a tile once they are on the host.
#pragma once

#include <bsp/kernels/gemm.hpp>

namespace bsp::kernels {

/// Sets c = alpha sums + beta c. Both have the same shape and rows of f64 or f32. With beta zero, c is not read.
void store_scaled(const ConstMatrixRef& sums, const MatrixRef& c, double alpha, double beta);

/// Asks `sink` for a tile's memory. Throws std::invalid_argument if what it returns does not suit the product.
Destination place_tile(ResultSink& sink, const TiledGemm& product, const Tile& tile);

template <class Ref>
Ref part_of(const Ref& matrix, const Tile& tile) {
  return matrix.part(tile.row, tile.col, tile.rows, tile.cols);
}

constexpr std::size_t parts_of(std::size_t size, std::size_t part) { return (size + part - 1) / part; }
constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return parts_of(size, unit) * unit; }

/// Returns the size of equal parts of `total` that are at most `most`, rounded up to a multiple of `unit`.
constexpr std::size_t even_step(std::size_t total, std::size_t most, std::size_t unit = 1) {
  return round_up(parts_of(total, parts_of(total, most)), unit);
}

}  // namespace bsp::kernels
