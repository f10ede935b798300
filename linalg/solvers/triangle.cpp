#include "linalg/solvers/triangle.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include <bsp/core/convert.hpp>

#include "linalg/loops.hpp"

namespace bsp::linalg {
namespace {

Dense part_of_factor(const Dense& matrix, std::size_t first, std::size_t rows, std::size_t cols) {
  Dense part(rows, cols);
  convert(matrix.ref().part(first, first, rows, cols), part.ref());
  return part;
}

/// Returns the shortest solutions of a problem whose rank is not full. `scaled` is R transposed, with each row divided
/// by its entry in `lengths`.
Dense shortest_solutions(const Dense& factor, Dense scaled, const std::vector<double>& lengths, std::size_t rank) {
  const std::size_t size = factor.cols;
  const kernels::Svd svd = kernels::decompose(std::move(scaled));
  // These are the right singular vectors of the scaled R, in the units of the unknowns. The last span its null space.
  Dense directions(size, size);
  convert(svd.left.ref().transposed(), directions.ref());
  for (std::size_t index = 0; index < directions.values.size(); ++index)
    directions.values[index] /= lengths[index % size] > 0 ? lengths[index % size] : 1;
  Dense null_space(size - rank, size);
  std::ranges::copy(std::span(directions.values).subspan(rank * size), null_space.values.begin());
  kernels::orthonormalise_rows(null_space);

  Dense solutions(factor.rows - size, size);
  for (std::size_t side = 0; side < solutions.rows; ++side) {
    const std::span x = solutions.row(side);
    for (std::size_t index = 0; index < rank; ++index)
      add_multiple(directions.row(index), x,
                   dot_product(svd.right.row(index), factor.row(size + side)) / svd.values[index]);
    for (std::size_t index = 0; index < null_space.rows; ++index)
      add_multiple(null_space.row(index), x, -dot_product(null_space.row(index), x));
  }
  return solutions;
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
  solution.unknowns = solution.rank == size ? kernels::solve_qr(factor)
                                            : shortest_solutions(factor, std::move(scaled), lengths, solution.rank);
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
