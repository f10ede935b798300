// The instructions that the tiled kernels use beyond plain CUDA C++. The tests supply their own, to run on a CPU.
#pragma once

namespace bsp::kernels::cuda {

/// The block's dynamic shared memory, aligned to 16 bytes.
__device__ inline void* shared_memory() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return bytes;
}

/// Starts to fill 16 bytes of shared memory: the first `valid` from `from`, and the rest with zeros.
__device__ inline void copy_async(void* to, const void* from, int valid) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(valid) : "memory");
#else
  const auto word = [&](int index) { return 4 * index < valid ? static_cast<const int*>(from)[index] : 0; };
  *static_cast<int4*>(to) = valid == 16 ? *static_cast<const int4*>(from) : make_int4(word(0), word(1), word(2), 0);
#endif
}

/// Closes this thread's group of copies.
__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits until all but this thread's last `pending` groups have landed.
template <int pending>
__device__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}

/// A warp's 16 x 8 C += 16 x 4 A times 4 x 8 B on the FP64 tensor cores. With g = lane / 4 and t = lane % 4, a lane
/// holds A[g][t] and A[g + 8][t], B[t][g], and C[g + 8 (i / 2)][2 t + i % 2] as c[i].
__device__ inline void mma_16x8x4(double (&c)[4], const double (&a)[2], double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
               : "d"(a[0]), "d"(a[1]), "d"(b));
#else
  __trap();
#endif
}

}  // namespace bsp::kernels::cuda
