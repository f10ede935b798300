// The passes over A, B and C from which the checks are made. They read any element type and layout, and share no code
// with the kernels that they check.
#pragma once

#include <span>
#include <vector>

#include <bsp/core/matrix_ref.hpp>

namespace bsp::linalg::product {

/// A sum of products, with a sum of their magnitudes that bounds its rounding error.
struct Projection {
  double value = 0;
  double magnitude = 0;
};

/// A vector that rows are multiplied by: `values` gives a Projection's value, and `magnitudes` its magnitude.
template <class T>
struct Weights {
  std::vector<T> values;
  std::vector<T> magnitudes;
};

/// Returns for each row of `matrix` the sum of entry * value, and the sum of (|entry| + floor) * magnitude.
std::vector<Projection> project_rows(const ConstMatrixRef& matrix, const Weights<double>& weights, double floor);

/// The same in float arithmetic, which is twice as fast. No sum in floats has more than 64 terms.
std::vector<Projection> project_rows(const ConstMatrixRef& matrix, const Weights<float>& weights, float floor);

/// Returns for each row the sum of entry * value, and the Euclidean length of its entries, each raised by `floor`.
std::vector<Projection> project_rows_with_lengths(const ConstMatrixRef& matrix, const Weights<double>& weights,
                                                  double floor);

/// Returns the largest Euclidean length of a row of `matrix`. It is not finite if an entry or its square is not.
double longest_row(const ConstMatrixRef& matrix, int threads);

/// Returns the entries of a b, row by row, each summed in doubles with the magnitudes of its terms.
/// The magnitude of every factor is raised by `floor`.
std::vector<Projection> recompute(const ConstMatrixRef& a, const ConstMatrixRef& b, double floor);

}  // namespace bsp::linalg::product
