#include "linalg/loops.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectorised.hpp"

namespace bsp::linalg {
namespace {

/// Returns the sum of `term(at)` below `size`, in interleaved parts that the compiler keeps in vectors.
template <class Term>
[[gnu::always_inline]] inline double sum_in_lanes(std::size_t size, Term term) {
  constexpr std::size_t lanes = 16;
  double parts[lanes] = {};
  std::size_t at = 0;
  for (; at + lanes <= size; at += lanes) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane) parts[lane] += term(at + lane);
  }
  double sum = 0;
  for (std::size_t lane = 0; lane < 4; ++lane)
    sum += (parts[lane] + parts[lane + 4]) + (parts[lane + 8] + parts[lane + 12]);
  for (; at < size; ++at) sum += term(at);
  return sum;
}

}  // namespace

FOR_EACH_INSTRUCTION_SET double dot_product(std::span<const double> left, std::span<const double> right) {
  return sum_in_lanes(left.size(), [&](std::size_t at) { return left[at] * right[at]; });
}

FOR_EACH_INSTRUCTION_SET double squared_gap(std::span<const double> left, std::span<const double> right) {
  return sum_in_lanes(left.size(), [&](std::size_t at) { return (left[at] - right[at]) * (left[at] - right[at]); });
}

FOR_EACH_INSTRUCTION_SET void add_multiple(std::span<const double> row, std::span<double> sums, double factor) {
  for (std::size_t at = 0; at < row.size(); ++at) sums[at] += factor * row[at];
}

double length_of(std::span<const double> row) {
  double squares = dot_product(row, row);
  if (std::isnan(squares) || (squares > 1e-280 && squares < 1e300)) return std::sqrt(squares);
  double largest = 0;
  for (const double value : row) largest = std::max(largest, std::abs(value));
  if (largest == 0 || std::isinf(largest)) return largest;
  squares = 0;
  for (const double value : row) squares += (value / largest) * (value / largest);
  return largest * std::sqrt(squares);
}

double normalise(std::span<double> row) {
  const double length = length_of(row);
  for (double& value : row) value = length == 0 ? 0 : value / length;
  return length;
}

}  // namespace bsp::linalg
