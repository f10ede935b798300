#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <new>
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

void GemmOptions::check() const {
  constexpr int most_threads = 1024;
  if (block_size && (*block_size < 1 || *block_size > most_threads)) {
    throw std::invalid_argument(fmt::format("a block has 1 to {} threads, not {}", most_threads, *block_size));
  }
  if (grid_size && *grid_size < 1)
    throw std::invalid_argument(fmt::format("a grid has at least 1 block, not {}", *grid_size));
  if (strassen_depth < 0 || strassen_depth > 16) throw std::invalid_argument("Strassen's recursion has 0 to 16 levels");
  if (kernel == Kernel::cublas && (grid_size || block_size)) {
    throw std::invalid_argument("cuBLAS chooses its own grid and block sizes; they are for the tiled kernel");
  }
}

std::shared_ptr<void> Device::allocate_bytes(std::size_t bytes) {
  static constexpr std::align_val_t alignment{64};
  return {::operator new(bytes, alignment), [](void* memory) { ::operator delete(memory, alignment); }};
}

void Device::copy_bytes(Direction /*direction*/, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void Device::multiply(const Product& product, TileSink& sink) {
  product.options.check();
  if (product.options.strassen_depth != 0 &&
      (info().backend != Backend::cpu || product.options.precision != Precision::f64)) {
    throw std::invalid_argument("Strassen's algorithm runs on the cpu back end, in f64");
  }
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

void Device::gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
                  const GemmOptions& options) {
  if (c.rows != a.rows || c.cols != b.cols) {
    throw std::invalid_argument(
        fmt::format("a product of {} x {} does not fit {} x {}", a.rows, b.cols, c.rows, c.cols));
  }
  Product product{a, b, {}, options};
  if (c.rows != 0 && c.cols != 0) product.tiles.push_back({0, 0, c.rows, c.cols});
  WholeMatrix sink(c);
  multiply(product, sink);
}

}  // namespace bsp::kernels
