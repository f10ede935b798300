#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include <bsp/kernels/device.hpp>

namespace bsp::kernels {
namespace {

class WholeMatrix final : public TileSink {
 public:
  explicit WholeMatrix(MatrixView<double> c) : c_(c) {}
  MatrixView<double> place(const Tile& tile) override { return c_.part(tile); }
  void done(const Tile& /*tile*/) override {}

 private:
  MatrixView<double> c_;
};

}  // namespace

void Device::multiply(const Product& product, TileSink& sink) {
  const auto& a = product.a;
  const auto& b = product.b;
  if (a.cols != b.rows) {
    throw std::invalid_argument(fmt::format("cannot multiply {} x {} by {} x {}", a.rows, a.cols, b.rows, b.cols));
  }
  for (const Tile& tile : product.tiles) {
    if (tile.size() == 0 || tile.row + tile.rows > a.rows || tile.col + tile.cols > b.cols) {
      throw std::invalid_argument("a tile is empty or lies outside the product");
    }
  }
  if (product.tiles.empty()) return;
  if (a.cols != 0) {
    multiply_tiles(product, sink);
    return;
  }
  for (const Tile& tile : product.tiles) {  // Sums of no terms.
    const MatrixView<double> c = sink.place(tile);
    for (std::size_t row = 0; row < c.rows; ++row) std::fill_n(c.row(row), c.cols, 0.0);
    sink.done(tile);
  }
}

void Device::gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c) {
  if (c.rows != a.rows || c.cols != b.cols) {
    throw std::invalid_argument(
        fmt::format("a product of {} x {} does not fit {} x {}", a.rows, b.cols, c.rows, c.cols));
  }
  Product product{a, b, {}};
  if (c.rows != 0 && c.cols != 0) product.tiles.push_back({0, 0, c.rows, c.cols});
  WholeMatrix sink(c);
  multiply(product, sink);
}

}  // namespace bsp::kernels
