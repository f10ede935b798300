#include "linalg/solvers/triangle.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <bsp/core/convert.hpp>

#include "linalg/loops.hpp"
#include "linalg/solvers/shortest.hpp"

namespace bsp::linalg {
namespace {

Dense part_of_factor(const Dense& matrix, std::size_t first, std::size_t rows, std::size_t cols) {
  Dense part(rows, cols);
  convert(matrix.ref().part(first, first, rows, cols), part.ref());
  return part;
}

/// Solves a problem in which no column is special.
TriangleSolution solve_plain(const Dense& factor, std::size_t rows) {
  const std::size_t size = factor.cols;
  Dense scaled = part_of_factor(factor, 0, size, size);
  TriangleSolution solution{.singular_values = kernels::singular_values(scaled)};
  std::vector<double> lengths(size);
  for (std::size_t col = 0; col < size; ++col) lengths[col] = normalise(scaled.row(col));
  const std::vector<double> values = kernels::singular_values(scaled);
  // Rounding leaves about this much of a column that depends on the others.
  solution.cutoff = 4 * DBL_EPSILON * (static_cast<double>(size) + std::sqrt(static_cast<double>(rows)));
  solution.rank = std::ranges::count_if(values, [&](double value) { return value > solution.cutoff * values.front(); });
  if (solution.rank > 0) solution.scaled_condition = values.front() / values[solution.rank - 1];
  solution.fit_slacks.resize(factor.rows - size);
  if (solution.rank == size) {
    solution.unknowns = kernels::solve_qr(factor);
  } else {
    solve_for_shortest(factor, scaled, lengths, solution);
  }
  return solution;
}

}  // namespace

// Once the column of ones has been eliminated, the rest of the factor is that of the centred columns.
TriangleSolution solve_triangle(const Dense& factor, std::size_t rows, const LeastSquaresOptions& options) {
  const std::size_t first = options.intercept ? 1 : 0;
  Dense centred = part_of_factor(factor, first, factor.rows - first, factor.cols - first);
  if (options.ridge > 0) {
    Dense penalty(centred.rows, centred.cols);
    for (std::size_t col = 0; col < centred.cols; ++col) penalty(col, col) = std::sqrt(options.ridge);
    kernels::extend_qr(centred, penalty);
  }
  TriangleSolution solution = solve_plain(centred, rows);
  if (!options.intercept) return solution;
  Dense unknowns(solution.unknowns.rows, factor.cols);
  for (std::size_t side = 0; side < unknowns.rows; ++side) {
    std::ranges::copy(solution.unknowns.row(side), unknowns.row(side).begin() + 1);
    double rest = factor(factor.cols + side, 0);
    for (std::size_t col = 1; col < factor.cols; ++col) rest -= factor(col, 0) * unknowns(side, col);
    unknowns(side, 0) = rest / factor(0, 0);
  }
  solution.unknowns = std::move(unknowns);
  return solution;
}

}  // namespace bsp::linalg
