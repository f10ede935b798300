// Runs CUDA kernel source on the CPU, with one fibre for each thread of a block. Include it in place of intrinsics.cuh.
//
// It is as unkind as the programming model allows: warps run in shuffled order and as far ahead as they can, shared
// memory starts as NaN, and an asynchronous copy spoils its destination at once and lands only when it is waited for.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <source_location>

// NOLINTBEGIN: CUDA's names
#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

struct ShimIndex {
  unsigned x = 0;
};
inline ShimIndex threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads(std::source_location place = std::source_location::current());
// NOLINTEND

namespace shim {

/// A barrier or a wait, by its line in the source.
using Site = unsigned;

struct Launch {
  int blocks = 1;
  int threads = 1;
  std::size_t shared_bytes = 0;
  unsigned seed = 0;
  /// This one does nothing, as if it had been deleted.
  Site removed = 0;
};

/// Calls `kernel` once for each thread, and returns the barriers and waits that it came to.
/// Throws std::logic_error if it breaks a rule of the hardware.
std::set<Site> run(const Launch& launch, const std::function<void()>& kernel);

void wait_for_copies(int pending, Site site);

}  // namespace shim

namespace bsp::kernels::cuda {

void* shared_memory();
void copy_async(void* to, const void* from, int valid);
void commit_copies();
void mma_16x8x4(double (&c)[4], const double (&a)[2], double b);

template <int pending>
void wait_for_copies(std::source_location place = std::source_location::current()) {
  shim::wait_for_copies(pending, place.line());
}

}  // namespace bsp::kernels::cuda
