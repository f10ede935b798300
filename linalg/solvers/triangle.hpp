#pragma once

#include <bsp/linalg/lstsq.hpp>

namespace bsp::linalg {

/// What the triangular factor of a least-squares problem yields.
struct TriangleSolution {
  /// A row for each right-hand side, with the constant term first if there is one.
  Dense unknowns;
  std::size_t rank = 0;
  std::vector<double> singular_values;
  double scaled_condition = 1;
  /// The relative size below which a singular value was taken for zero.
  double cutoff = 0;
  /// For each side, how far the choice among many solutions may have moved A x.
  std::vector<double> fit_slacks;
  bool is_shortest = true;

  auto fields() { return std::tie(unknowns, rank, singular_values, scaled_condition, cutoff, fit_slacks, is_shortest); }
};

/// Solves the problem that `factor`, from kernels::extend_qr(), holds for `rows` rows. With an intercept, the first
/// column of A is taken to be all ones.
TriangleSolution solve_triangle(const Dense& factor, std::size_t rows, const LeastSquaresOptions& options);

}  // namespace bsp::linalg
