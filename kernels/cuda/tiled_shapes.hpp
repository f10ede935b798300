// The sizes that the tiled kernels and their launcher agree on. Shared with device code, so it keeps to C++17.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/streaming/operands.hpp"
#include "kernels/streaming/transfer.hpp"

namespace bsp::kernels::cuda {

inline constexpr int stages = 3;

/// The values in one 16-byte copy.
template <class T>
inline constexpr int chunk_values = 16 / sizeof(T);

BSP_ON_BOTH_SIDES constexpr std::int64_t parts(std::int64_t size, int part) { return (size + part - 1) / part; }

struct TensorShape {
  static constexpr int threads = 256;
  static constexpr int side = 128;
  static constexpr int depth = 32;
  /// Four more doubles in each row put the 16 loads of a half warp into different banks.
  static constexpr int a_stride = depth + 4;
  static constexpr int b_stride = side + 4;
  static constexpr int stage_values = side * a_stride + depth * b_stride;
  static constexpr std::size_t shared_bytes = sizeof(double) * stages * stage_values;
};

/// The rectangle of threads. Its tile is at most 128 x 128, whose stages fit the 64 KiB that every card offers.
struct FmaShape {
  static constexpr int depth = 8;
  template <class T>
  static constexpr int a_stride = depth + chunk_values<T>;

  static constexpr FmaShape of(int threads) {
    const int most = threads <= 256 ? 16 : 32;
    int across = 1;
    while ((across + 1) * (across + 1) <= threads) ++across;
    return {threads / across < most ? threads / across : most, across};
  }

  int down;
  int across;
};

struct TiledRequest {
  /// Zero where the user has not chosen.
  int grid_size = 0;
  int block_size = 0;
  /// The card has FP64 tensor cores, and the shared memory for their kernel.
  bool has_tensor_cores = false;

  [[nodiscard]] constexpr bool takes_tensor_cores() const {
    return has_tensor_cores && (block_size == 0 || block_size == TensorShape::threads);
  }
};

struct Geometry {
  int blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;
};

}  // namespace bsp::kernels::cuda
