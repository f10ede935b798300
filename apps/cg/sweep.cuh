#pragma once

#include "stencil.hpp"

namespace cg {

inline constexpr int sweep_threads = 256;

/// Runs a step on every point, and leaves each block's sum in `sums`.
template <class Step>
__global__ void sweep(const Strip strip, const Step step, double* sums) {
  __shared__ double terms[sweep_threads];
  const unsigned thread = threadIdx.x;
  double sum = 0;
  for (std::int64_t at = blockIdx.x * sweep_threads + thread; at < strip.points; at += gridDim.x * sweep_threads) {
    sum += step(strip, at);
  }
  terms[thread] = sum;
  for (unsigned half = sweep_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) terms[thread] += terms[thread + half];
  }
  if (thread == 0) sums[blockIdx.x] = terms[0];
}

}  // namespace cg
