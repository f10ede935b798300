// The definition of a key, which every device follows operation by operation. It keeps to C++17 for the device code.
//
// The functions are static, so that a file for one instruction set never lends its copy to the rest of the program.
// Compile them with contraction off, since a fused multiplication and addition that is not written here changes bits.
#pragma once

#include <cmath>
#include <cstddef>

#ifdef __CUDACC__
#define BSP_ON_BOTH_SIDES __host__ __device__
#else
#define BSP_ON_BOTH_SIDES
#endif

namespace bsp::kernels::search {

/// A sum has this many interleaved parts, which the CPU keeps in vectors.
inline constexpr std::size_t key_lanes = 16;

/// Below this distance, one minus a cosine has lost too many digits, so the key comes from the unit vectors.
inline constexpr double least_plain_cosine_distance = 0x1p-20;
/// Rounding alone puts parallel rows this far apart, so such a key counts as zero, and the ids decide.
inline constexpr double cosine_noise = 0x1p-100;

/// Returns the sum of the products of two rows, or with `differences` that of their squared differences.
template <bool differences, class Left, class Right>
static BSP_ON_BOTH_SIDES double sum_of_terms(const Left* left, const Right* right, std::size_t size) {
  const auto add = [&](std::size_t at, double sum) {
    const double one = left[at];
    const double other = right[at];
    return differences ? ::fma(one - other, one - other, sum) : ::fma(one, other, sum);
  };
  double lanes[key_lanes] = {};
  std::size_t at = 0;
  for (; at + key_lanes <= size; at += key_lanes) {
    for (std::size_t lane = 0; lane < key_lanes; ++lane) lanes[lane] = add(at + lane, lanes[lane]);
  }
  for (std::size_t half = key_lanes / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  for (; at < size; ++at) lanes[0] = add(at, lanes[0]);
  return lanes[0];
}

/// Returns the key under Metric::cosine, from the rows' inner product and their lengths.
template <class Left, class Right>
static BSP_ON_BOTH_SIDES double cosine_key(const Left* left, const Right* right, std::size_t size, double product,
                                           double left_length, double right_length) {
  const double plain = 1 - product / (left_length * right_length);
  if (plain >= least_plain_cosine_distance) return plain;
  const double left_factor = 1 / left_length;
  const double right_factor = 1 / right_length;
  double sums[4] = {};
  for (std::size_t first = 0; first < size; first += 4) {
    for (std::size_t lane = 0; lane < 4 && first + lane < size; ++lane) {
      const double gap = left[first + lane] * left_factor - right[first + lane] * right_factor;
      sums[lane] += gap * gap;
    }
  }
  const double key = ((sums[0] + sums[2]) + (sums[1] + sums[3])) / 2;
  return key < cosine_noise ? 0 : key;
}

}  // namespace bsp::kernels::search
