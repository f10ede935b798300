// Plain loops over rows of doubles. The checks are made from these, so they share no code with the kernels.
#pragma once

#include <span>

namespace bsp::linalg {

// The second span of each function must be at least as long as the first.

double dot_product(std::span<const double> left, std::span<const double> right);
double squared_gap(std::span<const double> left, std::span<const double> right);
/// Adds `factor` times `row` to `sums`.
void add_multiple(std::span<const double> row, std::span<double> sums, double factor);

/// Returns the Euclidean length, even if its square would overflow or underflow.
double length_of(std::span<const double> row);
/// Scales `row` to length 1, unless it is zero. Returns the length that it had.
double normalise(std::span<double> row);

}  // namespace bsp::linalg
