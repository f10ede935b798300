#pragma once

#include <bsp/kernels/gemm.hpp>

#include "kernels/cpu/blas_module.hpp"
#include "kernels/cpu/workspace.hpp"

namespace bsp::kernels::cpu {

/// The product through OpenBLAS, which is loaded when this is constructed.
class BlasGemm {
 public:
  explicit BlasGemm(int threads);

  [[nodiscard]] std::string describe() const { return blas_->describe(); }

  /// Computes in the type of C, which has rows. No dimension may be zero.
  void operator()(const Gemm& product);

 private:
  template <class T>
  void multiply(const Gemm& product, BlasModule::Gemm<T> gemm);

  const BlasModule* blas_;
  Workspace workspace_;
};

}  // namespace bsp::kernels::cpu
