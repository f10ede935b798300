// How deep Strassen's recursion should go for an m x k by k x n product, and what that takes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace bsp::kernels {

/// The doubles that it needs beside A, B and C.
constexpr std::size_t strassen_workspace(std::size_t m, std::size_t k, std::size_t n, int depth) {
  if (depth == 0) return 0;
  return m / 2 * std::max(k / 2, n / 2) + k / 2 * (n / 2) + strassen_workspace(m / 2, k / 2, n / 2, depth - 1);
}

/// As deep as pays, within the memory. A level saves an eighth of the work and adds passes over all three matrices.
constexpr int strassen_depth(std::size_t m, std::size_t k, std::size_t n, std::uint64_t workspace_bytes) {
  constexpr int deepest = 4;
  constexpr std::size_t least_side = 512;
  int depth = 0;
  while (depth < deepest && std::min({m, k, n}) >> (depth + 1) >= least_side &&
         strassen_workspace(m, k, n, depth + 1) <= workspace_bytes / sizeof(double)) {
    ++depth;
  }
  return depth;
}

}  // namespace bsp::kernels
