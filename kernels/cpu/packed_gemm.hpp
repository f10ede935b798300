#pragma once

#include <memory>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels::cpu {

/// A single-threaded product of doubles for AVX2. It differs from OpenBLAS's in fetching the next block of B while it
/// computes, so that packing B again for each tile of C costs little.
class PackedGemm {
 public:
  /// Whether this processor has AVX2 and FMA, and nothing wider that OpenBLAS would use.
  static bool suits_processor();
  /// Whether the product is large enough to pay for packing.
  static bool suits(std::size_t m, std::size_t k, std::size_t n) { return m >= 48 && k >= 32 && n >= 32; }

  PackedGemm();

  /// c = a b, or c += a b.
  void operator()(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, bool accumulate);

 private:
  std::shared_ptr<double> packed_;
};

/// Uninitialised memory on huge pages where the system has them, which spares the TLB and most page faults.
std::shared_ptr<double> allocate_doubles(std::size_t count);

}  // namespace bsp::kernels::cpu
