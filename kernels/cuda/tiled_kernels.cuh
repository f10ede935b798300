// The tiled matrix kernels. Include intrinsics.cuh, or a stand-in for it, first.
//
// A thread block computes one tile of C at a time, and takes every gridDim-th tile, so any grid covers any product.
// It walks along k in slabs, which pass through a ring of stages in shared memory: while one slab is multiplied, the
// next two are on their way. Whatever lies outside A or B arrives as zeros, so the inner loops have no bounds.
#pragma once

#include <cstdint>

#include "kernels/cuda/tiled_shapes.hpp"

namespace bsp::kernels::cuda {

using streaming::Operands;

struct Corner {
  std::int64_t row;
  std::int64_t col;
};

/// Walks down bands of eight tile rows, so that the blocks that run together share their slabs in the L2 cache.
__device__ inline Corner corner_of(std::int64_t tile, std::int64_t m, std::int64_t n, int tile_rows, int tile_cols) {
  constexpr std::int64_t band = 8;
  const std::int64_t per_band = band * parts(n, tile_cols);
  const std::int64_t first = tile / per_band * band;
  const std::int64_t left = parts(m, tile_rows) - first;
  const std::int64_t height = left < band ? left : band;
  return {(first + tile % per_band % height) * tile_rows, tile % per_band / height * tile_cols};
}

/// Starts to copy the 16 bytes at (row, col) of a rows x cols matrix.
template <class T>
__device__ void copy_chunk(T* to, const T* matrix, std::int64_t stride, std::int64_t rows, std::int64_t cols,
                           std::int64_t row, std::int64_t col) {
  const std::int64_t left = row < rows ? cols - col : 0;
  const int valid = left <= 0 ? 0 : left < chunk_values<T> ? static_cast<int>(left * sizeof(T)) : 16;
  copy_async(to, valid == 0 ? matrix : matrix + row * stride + col, valid);
}

/// Runs one tile's slabs through the stages. `load(slab)` starts all copies of a slab. `multiply(slab, ahead)` uses
/// one that has landed, and also starts the copies of slab `ahead`, unless that is negative.
template <class Load, class Multiply>
__device__ __forceinline__ void run_slabs(int slabs, Load load, Multiply multiply) {
  for (int slab = 0; slab < stages - 1; ++slab) {
    if (slab < slabs) load(slab);
    commit_copies();
  }
  for (int slab = 0; slab < slabs; ++slab) {
    wait_for_copies<stages - 2>();
    __syncthreads();  // Everyone's part of this slab is here, and nobody still reads the stage that is filled next.
    multiply(slab, slab + stages - 1 < slabs ? slab + stages - 1 : -1);
    commit_copies();
  }
  __syncthreads();  // The next tile refills the stages.
}

/// What an entry's sum starts from. Reading C first, and not when storing, lets all the loads travel together.
template <class T>
__device__ T first_sum(const Operands<T>& product, Corner at) {
  return product.accumulate && at.row < product.m && at.col < product.n ? product.c[at.row * product.c_stride + at.col]
                                                                        : 0;
}

template <class T>
__device__ void store(const Operands<T>& product, Corner at, T sum) {
  if (at.row < product.m && at.col < product.n) product.c[at.row * product.c_stride + at.col] = sum;
}

/// FP64 on tensor cores. Eight warps, two down and four across, each hold 64 x 32 entries of a 128 x 128 tile.
template <class Shape = TensorShape>
__global__ void __launch_bounds__(Shape::threads, 1) tensor_gemm(const Operands<double> product) {
  auto* const shared = static_cast<double*>(shared_memory());
  const int thread = static_cast<int>(threadIdx.x);
  const int first_row = thread / 32 / 4 * 64 + thread % 32 / 4;
  const int first_col = thread / 32 % 4 * 32;
  const int group = thread % 32 / 4;
  const int member = thread % 4;
  constexpr int steps = Shape::depth / 4;

  for (std::int64_t tile = blockIdx.x; tile < parts(product.m, Shape::side) * parts(product.n, Shape::side);
       tile += gridDim.x) {
    const Corner corner = corner_of(tile, product.m, product.n, Shape::side, Shape::side);
    const bool interior = corner.row + Shape::side <= product.m && corner.col + Shape::side <= product.n;
    const auto place = [&](int entry) {
      return Corner{corner.row + first_row + entry / 16 * 16 + entry % 4 / 2 * 8,
                    corner.col + first_col + entry / 4 % 4 * 8 + 2 * member + entry % 2};
    };
    double sums[4][4][4];
#pragma unroll
    for (int entry = 0; entry < 64; ++entry)
      sums[entry / 16][entry / 4 % 4][entry % 4] = first_sum(product, place(entry));

    // Each thread copies one chunk of A and one of B in each step, which spreads the copies among the multiplications.
    const auto load_part = [&](int slab, int step) {
      double* const a = shared + slab % stages * Shape::stage_values;
      double* const b = a + Shape::side * Shape::a_stride;
      const std::int64_t inner = std::int64_t{slab} * Shape::depth;
      const int a_row = step * (Shape::side / steps) + thread / (Shape::depth / 2);
      const int a_col = thread % (Shape::depth / 2) * 2;
      const int b_row = step * (Shape::depth / steps) + thread / (Shape::side / 2);
      const int b_col = thread % (Shape::side / 2) * 2;
      if (interior && inner + Shape::depth <= product.k) {
        copy_async(a + a_row * Shape::a_stride + a_col,
                   product.a + (corner.row + a_row) * product.a_stride + inner + a_col, 16);
        copy_async(b + b_row * Shape::b_stride + b_col,
                   product.b + (inner + b_row) * product.b_stride + corner.col + b_col, 16);
        return;
      }
      copy_chunk(a + a_row * Shape::a_stride + a_col, product.a, product.a_stride, product.m, product.k,
                 corner.row + a_row, inner + a_col);
      copy_chunk(b + b_row * Shape::b_stride + b_col, product.b, product.b_stride, product.k, product.n, inner + b_row,
                 corner.col + b_col);
    };
    const auto load = [&](int slab) {
      for (int step = 0; step < steps; ++step) load_part(slab, step);
    };
    const auto multiply = [&](int slab, int ahead) {
      const double* const stage = shared + slab % stages * Shape::stage_values;
      const double* const a = stage + first_row * Shape::a_stride + member;
      const double* const b = stage + Shape::side * Shape::a_stride + member * Shape::b_stride + first_col + group;
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        double left[4][2];
        double right[4];
#pragma unroll
        for (int part = 0; part < 4; ++part) {
          left[part][0] = a[part * 16 * Shape::a_stride + 4 * step];
          left[part][1] = a[(part * 16 + 8) * Shape::a_stride + 4 * step];
          right[part] = b[4 * step * Shape::b_stride + part * 8];
        }
#pragma unroll
        for (int part = 0; part < 16; ++part) mma_16x8x4(sums[part / 4][part % 4], left[part / 4], right[part % 4]);
        if (ahead >= 0) load_part(ahead, step);
      }
    };
    run_slabs(static_cast<int>(parts(product.k, Shape::depth)), load, multiply);

#pragma unroll
    for (int entry = 0; entry < 64; ++entry) store(product, place(entry), sums[entry / 16][entry / 4 % 4][entry % 4]);
  }
}

/// Any precision, card and block size. The threads form a rectangle, and each holds `each` x `each` entries, spread out
/// so that neighbours touch neighbouring columns. Threads that the rectangle leaves over only copy.
template <class T, int each, int most_threads>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its unrolled loops share the sums in registers
__global__ void __launch_bounds__(most_threads) fma_gemm(const Operands<T> product, const FmaShape shape) {
  constexpr int depth = FmaShape::depth;
  constexpr int a_stride = FmaShape::a_stride<T>;
  T* const shared = static_cast<T*>(shared_memory());
  const int thread = static_cast<int>(threadIdx.x);
  const int rows = shape.down * each;
  const int cols = shape.across * each;
  const int stage_values = rows * a_stride + depth * cols;
  const int y = thread / shape.across;
  const int x = thread % shape.across;

  for (std::int64_t tile = blockIdx.x; tile < parts(product.m, rows) * parts(product.n, cols); tile += gridDim.x) {
    const Corner corner = corner_of(tile, product.m, product.n, rows, cols);
    const auto place = [&](int entry) {
      return Corner{corner.row + entry / each * shape.down + y, corner.col + entry % each * shape.across + x};
    };
    T sums[each][each];
#pragma unroll
    for (int entry = 0; entry < each * each; ++entry)
      sums[entry / each][entry % each] = y < shape.down ? first_sum(product, place(entry)) : 0;

    const auto load = [&](int slab) {
      T* const a = shared + slab % stages * stage_values;
      T* const b = a + rows * a_stride;
      const std::int64_t inner = std::int64_t{slab} * depth;
      const int sweep = static_cast<int>(blockDim.x) * chunk_values<T>;
      for (int at = thread * chunk_values<T>; at < rows * depth; at += sweep) {
        copy_chunk(a + at / depth * a_stride + at % depth, product.a, product.a_stride, product.m, product.k,
                   corner.row + at / depth, inner + at % depth);
      }
      for (int at = thread * chunk_values<T>; at < depth * cols; at += sweep) {
        copy_chunk(b + at, product.b, product.b_stride, product.k, product.n, inner + at / cols,
                   corner.col + at % cols);
      }
    };
    const auto multiply = [&](int slab, int ahead) {
      if (ahead >= 0) load(ahead);
      if (y >= shape.down) return;
      const T* const a = shared + slab % stages * stage_values;
      const T* const b = a + rows * a_stride;
#pragma unroll 2
      for (int inner = 0; inner < depth; ++inner) {
        T right[each];
#pragma unroll
        for (int col = 0; col < each; ++col) right[col] = b[inner * cols + col * shape.across + x];
#pragma unroll
        for (int row = 0; row < each; ++row) {
          const T left = a[(row * shape.down + y) * a_stride + inner];
#pragma unroll
          for (int col = 0; col < each; ++col) sums[row][col] += left * right[col];
        }
      }
    };
    run_slabs(static_cast<int>(parts(product.k, depth)), load, multiply);

    if (y >= shape.down) continue;
#pragma unroll
    for (int entry = 0; entry < each * each; ++entry) store(product, place(entry), sums[entry / each][entry % each]);
  }
}

/// Picks a kernel and its geometry, and calls `start(kernel, geometry, arguments...)`.
template <class T, class Start>
void dispatch_tiled(const Operands<T>& product, const TiledRequest& request, Start start) {
  const auto geometry = [&](int rows, int cols, int threads, std::size_t stage_values) {
    const std::int64_t tiles = parts(product.m, rows) * parts(product.n, cols);
    const int blocks =
        request.grid_size != 0 ? request.grid_size : static_cast<int>(tiles < INT32_MAX ? tiles : INT32_MAX);
    return Geometry{blocks, threads, stages * stage_values * sizeof(T)};
  };
  if constexpr (sizeof(T) == sizeof(double)) {
    if (request.takes_tensor_cores()) {
      start(tensor_gemm<>,
            geometry(TensorShape::side, TensorShape::side, TensorShape::threads, TensorShape::stage_values), product);
      return;
    }
  }
  // More than 256 threads leave too few registers for 8 x 8 entries each.
  const int threads = request.block_size != 0 ? request.block_size : 256;
  const int each = threads <= 256 ? 8 : 4;
  const FmaShape shape = FmaShape::of(threads);
  const int rows = shape.down * each;
  const int cols = shape.across * each;
  start(each == 8 ? fma_gemm<T, 8, 256> : fma_gemm<T, 4, 1024>,
        geometry(rows, cols, threads, rows * FmaShape::a_stride<T> + FmaShape::depth * cols), product, shape);
}

}  // namespace bsp::kernels::cuda
