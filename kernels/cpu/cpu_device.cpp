#include <algorithm>
#include <bit>
#include <chrono>
#include <optional>
#include <vector>

#include "kernels/cpu/blas_module.hpp"
#include "kernels/cpu/packed_gemm.hpp"
#include "kernels/cpu/strassen.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels::cpu {
namespace {

template <class From, class To>
void convert(MatrixView<const From> from, MatrixView<To> to) {
  for (std::size_t row = 0; row < from.rows; ++row) std::copy_n(from.row(row), from.cols, to.row(row));
}

MatrixView<float> sized(std::vector<float>& values, std::size_t rows, std::size_t cols) {
  values.resize(rows * cols);
  return {values.data(), rows, cols};
}

class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceInfo info, Share share)
      : info_(std::move(info)),
        threads_(share.threads),
        strassen_([this](auto... arguments) { classic(arguments...); }, share.threads) {
    if (share.threads == 1 && PackedGemm::suits_processor()) packed_.emplace();
    if (!packed_) static_cast<void>(blas());  // Now, while the peer still checks its inputs.
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine(const GemmOptions& options) const override {
    if (!packed_ || options.precision != Precision::f64) return blas().describe();
    return blas_ == nullptr ? "an AVX2 kernel" : "an AVX2 kernel, or for small products " + blas_->describe();
  }
  [[nodiscard]] Statistics statistics() const override { return statistics_; }

 private:
  [[nodiscard]] const BlasModule& blas() const {
    if (blas_ == nullptr) {
      blas_ = Library(module_path("blas")).symbol<const BlasModule>("bsp_blas_module");
      blas_->start(threads_);
    }
    return *blas_;
  }

  void multiply_tiles(const Product& product, TileSink& sink) override {
    const std::size_t k = product.a.cols;
    for (const Tile& tile : product.tiles) {
      const auto a = product.a.part({tile.row, 0, tile.rows, k});
      const auto b = product.b.part({0, tile.col, k, tile.cols});
      const MatrixView<double> c = sink.place(tile);
      const auto start = std::chrono::steady_clock::now();
      const int deepest = static_cast<int>(std::bit_width(std::min({c.rows, k, c.cols}))) - 1;
      product.options.precision == Precision::f32
          ? multiply_as_floats(a, b, c)
          : strassen_(a, b, c, std::min(product.options.strassen_depth, deepest));
      statistics_.kernel_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      statistics_.operations += 2 * static_cast<double>(tile.size()) * static_cast<double>(k);
      sink.done(tile);
    }
  }

  void classic(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, bool accumulate) {
    if (packed_ && PackedGemm::suits(a.rows, a.cols, b.cols)) return (*packed_)(a, b, c, accumulate);
    blas().multiply_doubles(a, b, c, accumulate);
  }

  /// Rounds a slab of A and of B at a time, so that neither is ever held whole.
  void multiply_as_floats(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c) {
    constexpr std::size_t most_depth = 256;
    const MatrixView<float> sums = sized(c_, c.rows, c.cols);
    for (std::size_t inner = 0; inner < a.cols; inner += most_depth) {
      const std::size_t depth = std::min(most_depth, a.cols - inner);
      const MatrixView<float> left = sized(a_, a.rows, depth);
      const MatrixView<float> right = sized(b_, depth, b.cols);
      convert(a.part({0, inner, a.rows, depth}), left);
      convert(b.part({inner, 0, depth, b.cols}), right);
      blas().multiply_floats(left.readable(), right.readable(), sums, inner != 0);
    }
    convert(sums.readable(), c);
  }

  DeviceInfo info_;
  int threads_;
  mutable const BlasModule* blas_ = nullptr;
  std::optional<PackedGemm> packed_;
  Strassen strassen_;
  Statistics statistics_;
  std::vector<float> a_, b_, c_;
};

std::unique_ptr<Device> open_device(const DeviceInfo& device, Share share) {
  return std::make_unique<CpuDevice>(device, share);
}

}  // namespace
}  // namespace bsp::kernels::cpu

const bsp::kernels::Module bsp_kernels_module{.open = bsp::kernels::cpu::open_device};
