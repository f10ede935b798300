#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

#include <bsp/core/convert.hpp>
#include <bsp/kernels/device.hpp>
#include <bsp/kernels/strassen_depth.hpp>

#include "kernels/result.hpp"
#include "kernels/search/cpu_searcher.hpp"

namespace bsp::kernels {
namespace {

class WholeMatrix final : public ResultSink {
 public:
  explicit WholeMatrix(const MatrixRef& c) : c_(c) {}
  Destination place(const Tile& tile) override { return {part_of(c_, tile)}; }
  void done(const Tile& /*tile*/) override {}

 private:
  MatrixRef c_;
};

/// Takes tiles of doubles, and passes them on scaled and in the type that a TiledGemm asks for.
class ScalingSink final : public TileSink {
 public:
  ScalingSink(const TiledGemm& product, ResultSink& sink) : product_(&product), sink_(&sink) {}

  MatrixView<double> place(const Tile& tile) override {
    sums_.resize(tile.size());
    return {sums_.data(), tile.rows, tile.cols};
  }

  void done(const Tile& tile) override {
    store_scaled({sums_.data(), tile.rows, tile.cols}, place_tile(*sink_, *product_, tile).values, product_->alpha,
                 product_->beta);
    sink_->done(tile);
  }

 private:
  const TiledGemm* product_;
  ResultSink* sink_;
  std::vector<double> sums_;
};

/// Returns `matrix` as rows of doubles, which lie in `copy` if it is not stored so.
MatrixView<const double> as_doubles(const ConstMatrixRef& matrix, std::vector<double>& copy) {
  if (matrix.has_rows_of(ElementType::f64))
    return {static_cast<const double*>(matrix.data), matrix.rows, matrix.cols, matrix.stride};
  copy.resize(matrix.rows * matrix.cols);
  convert(matrix, {copy.data(), matrix.rows, matrix.cols});
  return {copy.data(), matrix.rows, matrix.cols};
}

bool holds_floats_or_doubles(ElementType type) { return type == ElementType::f64 || type == ElementType::f32; }

void require_valid(const TiledGemm& product, Backend backend) {
  product.options.check(backend);
  const auto& a = product.a;
  const auto& b = product.b;
  if (a.cols != b.rows) {
    throw std::invalid_argument(fmt::format("cannot multiply {} x {} by {} x {}", a.rows, a.cols, b.rows, b.cols));
  }
  if (!holds_floats_or_doubles(product.type))
    throw std::invalid_argument(fmt::format("a product holds f64 or f32, not {}", name_of(product.type)));
  if (product.options.precision == Precision::f64_emulated && product.type != ElementType::f64)
    throw std::invalid_argument("emulated f64 needs a product that holds f64");
  for (const ConstMatrixRef& operand : {a, b}) {
    if (operand.on_device && (!holds_floats_or_doubles(operand.type) || operand.big_endian))
      throw std::invalid_argument("an operand on the device holds floats or doubles");
  }
  for (const Tile& tile : product.tiles) {
    if (tile.size() == 0 || tile.row + tile.rows > a.rows || tile.col + tile.cols > b.cols) {
      throw std::invalid_argument("a tile is empty or lies outside the product");
    }
  }
}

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

void GemmOptions::check(Backend backend) const {
  check();
  if (strassen_depth != 0 && backend != Backend::cpu)
    throw std::invalid_argument("Strassen's algorithm runs on the cpu back end");
  if ((precision == Precision::tf32 || precision == Precision::f64_emulated) && (backend != Backend::cuda || tiled()))
    throw std::invalid_argument("the precisions tf32 and f64-emulated need the cuda back end and the cublas kernel");
}

std::shared_ptr<void> Device::allocate_bytes(std::size_t bytes) {
  static constexpr std::align_val_t alignment{64};
  return {::operator new(bytes, alignment), [](void* memory) { ::operator delete(memory, alignment); }};
}

void Device::copy_bytes(Direction /*direction*/, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

std::unique_ptr<Searcher> Device::searcher(const SearchOptions& options) {
  return search::make_cpu_searcher(options, search::screens_for(options.cpu_kernel));
}

std::size_t Device::longest_sum(GemmShape shape, ElementType /*type*/, const GemmOptions& options) const {
  // Under Strassen's recursion, an entry also collects up to four products for each level.
  const int depth = std::min(options.strassen_depth, deepest_strassen);
  return (shape.k << depth) + (std::size_t{1} << 2 * depth) - 1;
}

void Device::multiply(const TiledGemm& product, ResultSink& sink) {
  require_valid(product, info().backend);
  if (product.tiles.empty()) return;
  if (product.a.cols != 0) return compute_tiles(product, sink);
  // A sum of no terms is zero. One term of zeros gives the same, and spares every back end the special case.
  const std::vector<double> zeros(std::max(product.a.rows, product.b.cols));
  TiledGemm of_zeros = product;
  of_zeros.a = {zeros.data(), product.a.rows, 1};
  of_zeros.b = {zeros.data(), 1, product.b.cols};
  compute_tiles(of_zeros, sink);
}

void Device::multiply(const Product& product, TileSink& sink) {
  require_valid({.a = product.a, .b = product.b, .tiles = product.tiles, .options = product.options}, info().backend);
  if (product.tiles.empty()) return;
  if (product.a.cols != 0) return multiply_tiles(product, sink);
  for (const Tile& tile : product.tiles) {  // Sums of no terms.
    const MatrixView<double> c = sink.place(tile);
    for (std::size_t row = 0; row < c.rows; ++row) std::fill_n(c.row(row), c.cols, 0.0);
    sink.done(tile);
  }
}

void Device::compute_tiles(const TiledGemm& product, ResultSink& sink) {
  std::vector<double> a;
  std::vector<double> b;
  ScalingSink scaling(product, sink);
  multiply_tiles({as_doubles(product.a, a), as_doubles(product.b, b), product.tiles, product.options}, scaling);
}

void Device::gemm(const Gemm& product) {
  const auto& [a, b, c, alpha, beta, options] = product;
  if (c.rows != a.rows || c.cols != b.cols) {
    throw std::invalid_argument(
        fmt::format("a product of {} x {} does not fit {} x {}", a.rows, b.cols, c.rows, c.cols));
  }
  if (c.by_columns) {
    Gemm turned{b.transposed(), a.transposed(), c.transposed(), alpha, beta, options};
    turned.options.only_upper = false;
    return gemm(turned);
  }
  TiledGemm tiled{a, b, c.type, {}, alpha, beta, options};
  if (c.rows != 0 && c.cols != 0) tiled.tiles.push_back({0, 0, c.rows, c.cols});
  WholeMatrix sink(c);
  multiply(tiled, sink);
}

void Device::gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
                  const GemmOptions& options) {
  gemm({.a = a, .b = b, .c = c, .options = options});
}

}  // namespace bsp::kernels
