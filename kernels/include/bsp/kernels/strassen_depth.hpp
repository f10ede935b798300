/// \file
/// How deep Strassen's recursion should go for an m x k by k x n product.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bsp::kernels {

/// A Device takes at most this many levels, however many the options allow. A third would cost more in passes over
/// memory than it saves in arithmetic, at any size.
inline constexpr int deepest_strassen = 2;

/// Returns the doubles that the recursion needs beside A, B and C. That is none, because the kernels form its sums
/// while they pack their operands.
constexpr std::size_t strassen_workspace(std::size_t /*m*/, std::size_t /*k*/, std::size_t /*n*/, int /*depth*/) {
  return 0;
}

/// Returns the depth that pays. A level saves an eighth of the arithmetic, and nearly doubles the passes over memory.
constexpr int strassen_depth(std::size_t m, std::size_t k, std::size_t n, std::uint64_t /*workspace_bytes*/ = 0) {
  constexpr std::size_t least_side = 500;
  int depth = 0;
  while (depth < deepest_strassen && std::min({m, k, n}) >> (depth + 1) >= least_side) ++depth;
  return depth;
}

}  // namespace bsp::kernels
