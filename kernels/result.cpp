#include "kernels/result.hpp"

#include <stdexcept>

#include <bsp/core/convert.hpp>

namespace bsp::kernels {
namespace {

template <class Sum, class Entry>
void store_rows(const ConstMatrixRef& sums, const MatrixRef& c, Entry alpha, Entry beta) {
  for (std::size_t row = 0; row < c.rows; ++row) {
    const auto* from = static_cast<const Sum*>(sums.address(row, 0));
    auto* to = static_cast<Entry*>(c.address(row, 0));
    for (std::size_t col = 0; col < c.cols; ++col)
      to[col] = alpha * static_cast<Entry>(from[col]) + (beta == 0 ? Entry{} : beta * to[col]);
  }
}

template <class Sum>
void store_from(const ConstMatrixRef& sums, const MatrixRef& c, double alpha, double beta) {
  if (c.type == ElementType::f64) return store_rows<Sum, double>(sums, c, alpha, beta);
  store_rows<Sum, float>(sums, c, static_cast<float>(alpha), static_cast<float>(beta));
}

}  // namespace

void store_scaled(const ConstMatrixRef& sums, const MatrixRef& c, double alpha, double beta) {
  if (alpha == 1 && beta == 0) return convert(sums, c);
  sums.type == ElementType::f64 ? store_from<double>(sums, c, alpha, beta) : store_from<float>(sums, c, alpha, beta);
}

Destination place_tile(ResultSink& sink, const TiledGemm& product, const Tile& tile) {
  Destination place = sink.place(tile);
  if (!place.values.has_rows_of(product.type) || place.values.rows != tile.rows || place.values.cols != tile.cols)
    throw std::invalid_argument(
        "the memory for a tile must be row-major, with the tile's shape and the product's type");
  return place;
}

}  // namespace bsp::kernels
