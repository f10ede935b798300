// Shared with device code, so it keeps to C++17.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define BSP_ON_BOTH_SIDES __host__ __device__
#else
#define BSP_ON_BOTH_SIDES
#endif

namespace bsp::kernels::streaming {

/// to = alpha from + beta to, for `rows` x `cols` floats or doubles in device memory. With beta zero, `to` is not read.
/// It brings an operand that is already on the device into the layout that the kernels need, and takes a result back.
struct Transfer {
  const void* from;
  void* to;
  bool from_doubles, to_doubles;
  std::int64_t rows, cols;
  /// The entries from one row or column to the next. The columns of `to` are one entry apart.
  std::int64_t from_row_step, from_col_step, to_row_step;
  double alpha, beta;
};

/// Transfers one entry, counted row by row.
BSP_ON_BOTH_SIDES inline void transfer_entry(const Transfer& transfer, std::int64_t entry) {
  const std::int64_t row = entry / transfer.cols;
  const std::int64_t col = entry % transfer.cols;
  const std::int64_t source = row * transfer.from_row_step + col * transfer.from_col_step;
  const std::int64_t target = row * transfer.to_row_step + col;
  const double value = transfer.alpha * (transfer.from_doubles ? static_cast<const double*>(transfer.from)[source]
                                                               : static_cast<const float*>(transfer.from)[source]);
  if (transfer.to_doubles) {
    double& result = static_cast<double*>(transfer.to)[target];
    result = transfer.beta == 0 ? value : value + transfer.beta * result;
  } else {
    float& result = static_cast<float*>(transfer.to)[target];
    result = static_cast<float>(transfer.beta == 0 ? value : value + transfer.beta * result);
  }
}

}  // namespace bsp::kernels::streaming
