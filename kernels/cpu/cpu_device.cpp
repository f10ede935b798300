#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include <bsp/kernels/strassen_depth.hpp>

#include "kernels/builtin_device.hpp"
#include "kernels/cpu/blas_gemm.hpp"
#include "kernels/cpu/packed_gemm.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels::cpu {
namespace {

/// Returns null where OpenBLAS is to multiply.
const InstructionSet* kernels_for([[maybe_unused]] CpuKernel wanted) {
#ifdef __x86_64__
  const auto takes = [&](CpuKernel kernel) {
    return wanted == kernel || (wanted == CpuKernel::automatic && runs_here(kernel));
  };
  if (takes(CpuKernel::avx512)) return &avx512_kernels;
  if (takes(CpuKernel::avx2)) return &avx2_kernels;
#endif
  return nullptr;
}

class CpuDevice final : public BuiltinDevice {
 public:
  CpuDevice(DeviceInfo info, Share share) : info_(std::move(info)), share_(share) {
    if (const InstructionSet* kernels = kernels_for(share.cpu_kernel)) {
      packed_.emplace(*kernels, share.threads);
    } else {
      blas_.emplace(share.threads);  // Now, while the peer still checks its inputs.
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] Statistics statistics() const override { return statistics_; }

  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override {
    if (blas_ && !has_packed_) return blas_->describe();
    const std::string own = fmt::format("{} kernels", packed_->name());
    return blas_ ? own + ", or for few rows " + blas_->describe() : own;
  }

  [[nodiscard]] std::size_t longest_sum(GemmShape shape, ElementType type, const GemmOptions& options) const override {
    if (takes_blas(shape)) return Device::longest_sum(shape, type, options);
    const std::size_t depth = packed_->most_depth(options.arithmetic(type));
    const int levels = std::min(options.strassen_depth, deepest_strassen);
    const std::size_t slabs = parts_of(parts_of(shape.k, std::size_t{1} << levels), depth);
    return std::min(shape.k, depth) + (slabs << 2 * levels);
  }

 private:
  /// With so few rows, packing B costs more than the arithmetic.
  [[nodiscard]] bool takes_blas(GemmShape shape) const {
    constexpr std::size_t most_rows = 8;
    return !packed_ || (share_.cpu_kernel == CpuKernel::automatic && shape.m <= most_rows);
  }

  void compute_tiles(const TiledGemm& product, ResultSink& sink) override {
    const std::size_t k = product.a.cols;
    // The whole product decides, so that all its tiles have the rounding that longest_sum() promises.
    const bool with_blas = takes_blas({product.a.rows, k, product.b.cols});
    if (with_blas && !blas_) blas_.emplace(share_.threads);
    has_packed_ = has_packed_ || !with_blas;
    const auto multiply = [&](const Gemm& part) { with_blas ? (*blas_)(part) : (*packed_)(part); };
    for (const Tile& tile : product.tiles) {
      Gemm part{product.a.part(tile.row, 0, tile.rows, k),
                product.b.part(0, tile.col, k, tile.cols),
                place_tile(sink, product, tile).values,
                product.alpha,
                product.beta,
                product.options};
      // The kernels measure the diagonal from the corner of the tile, and Strassen's sums need every block.
      part.options.only_upper = part.options.only_upper && tile.row >= tile.col && part.options.strassen_depth == 0;
      const auto start = std::chrono::steady_clock::now();
      if (product.options.arithmetic(product.type) == product.type) {
        multiply(part);
      } else {
        const MatrixRef sums(floats_.reserve<float>(tile.size()), tile.rows, tile.cols);
        multiply({.a = part.a, .b = part.b, .c = sums, .options = part.options});
        store_scaled(sums, part.c, part.alpha, part.beta);
      }
      statistics_.kernel_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      statistics_.operations += 2 * static_cast<double>(tile.size()) * static_cast<double>(k);
      sink.done(tile);
    }
  }

  DeviceInfo info_;
  Share share_;
  std::optional<PackedGemm> packed_;
  std::optional<BlasGemm> blas_;
  /// Whether bsp's own kernels have computed anything yet.
  bool has_packed_ = false;
  /// The sums of a tile of doubles that is computed in floats.
  Workspace floats_;
  Statistics statistics_;
};

std::unique_ptr<Device> open_device(const DeviceInfo& device, Share share) {
  return std::make_unique<CpuDevice>(device, share);
}

}  // namespace
}  // namespace bsp::kernels::cpu

const bsp::kernels::Module bsp_kernels_module{.open = bsp::kernels::cpu::open_device};
