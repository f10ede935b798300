// OpenBLAS lies in a module of its own. Loading it takes a tenth of a small job, which may never call it.
#pragma once

#include <string>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels::cpu {

struct BlasModule {
  /// c = a b, or c += a b.
  template <class T>
  using Gemm = void (*)(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, bool accumulate);

  /// Corrects OpenBLAS's choice of kernels. `start` does so too.
  void (*choose_kernels)();
  void (*start)(int threads);
  std::string (*describe)();
  Gemm<double> multiply_doubles;
  Gemm<float> multiply_floats;
};

}  // namespace bsp::kernels::cpu

extern "C" const bsp::kernels::cpu::BlasModule bsp_blas_module;
