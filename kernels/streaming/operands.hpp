// Shared with device code, so it keeps to C++17.
#pragma once

#include <cstdint>

namespace bsp::kernels::streaming {

/// c = a b, or c += a b, in device memory. A is m x k and B is k x n, row-major. Every row starts on a multiple of
/// 16 bytes, and what lies between the rows is not to be used.
template <class T>
struct Operands {
  const T* a;
  const T* b;
  T* c;
  std::int64_t m, n, k;
  std::int64_t a_stride, b_stride, c_stride;
  bool accumulate;
};

}  // namespace bsp::kernels::streaming
