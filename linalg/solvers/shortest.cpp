// The shortest of the many solutions of a problem whose rank is not full.
//
// The rank is that of the columns scaled to length 1, but shortest is meant in the user's units. Going back to those
// magnifies the rounding in short columns, so a plain projection would trade fit for length. The conditions for a best
// fit are therefore solved for some of the unknowns, in terms of the free others. Whatever values those take, the fit
// holds.
#include "linalg/solvers/shortest.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/loops.hpp"

namespace bsp::linalg {
namespace {

/// Linear conditions on the scaled unknowns. Each row has a coefficient for each, and then a value for each side.
struct Conditions {
  Dense rows;
  /// For each row, the unknown that only it has.
  std::vector<std::size_t> bound;
  std::vector<std::size_t> free;
};

/// Gauss and Jordan's elimination. Of the pivots that are large enough it takes the longest column, since the shortest
/// solution leans on those.
Conditions eliminate(Dense rows, const std::vector<double>& lengths) {
  Conditions conditions;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const std::span coefficients = rows.row(row).first(lengths.size());
    const auto magnitude = [](double value) { return std::abs(value); };
    std::size_t pivot = std::ranges::max_element(coefficients, {}, magnitude) - coefficients.begin();
    const double least = std::abs(coefficients[pivot]) / 4;
    for (std::size_t col = 0; col < lengths.size(); ++col) {
      if (std::abs(coefficients[col]) >= least && lengths[col] > lengths[pivot]) pivot = col;
    }
    const double divisor = coefficients[pivot];
    for (double& value : rows.row(row)) value /= divisor;
    for (std::size_t other = 0; other < rows.rows; ++other) {
      if (other != row) add_multiple(rows.row(row), rows.row(other), -rows(other, pivot));
    }
    conditions.bound.push_back(pivot);
  }
  for (std::size_t col = 0; col < lengths.size(); ++col) {
    if (std::ranges::find(conditions.bound, col) == conditions.bound.end()) conditions.free.push_back(col);
  }
  conditions.rows = std::move(rows);
  return conditions;
}

/// Returns the scaled unknowns, with a row for each side. A coefficient up to `noise` is taken for rounding, and
/// dropped.
Dense shortest_under(Conditions conditions, const std::vector<double>& lengths, double noise) {
  auto& [rows, bound, free] = conditions;
  const std::size_t size = lengths.size();
  const std::size_t sides = rows.cols - size;
  // The free unknowns make themselves and the bound ones least, which is a problem of full rank.
  Dense factor(free.size() + sides, free.size());
  Dense block(factor.rows, bound.size());
  for (std::size_t index = 0; index < free.size(); ++index) factor(index, index) = 1;
  for (std::size_t row = 0; row < bound.size(); ++row) {
    for (std::size_t index = 0; index < free.size(); ++index) {
      double& coefficient = rows(row, free[index]);
      if (std::abs(coefficient) <= noise) coefficient = 0;
      block(index, row) = coefficient * lengths[free[index]] / lengths[bound[row]];
    }
    for (std::size_t side = 0; side < sides; ++side)
      block(free.size() + side, row) = rows(row, size + side) / lengths[bound[row]];
  }
  kernels::extend_qr(factor, block);
  const Dense chosen = kernels::solve_qr(factor);
  Dense unknowns(sides, size);
  for (std::size_t side = 0; side < sides; ++side) {
    for (std::size_t index = 0; index < free.size(); ++index)
      unknowns(side, free[index]) = chosen(side, index) * lengths[free[index]];
    for (std::size_t row = 0; row < bound.size(); ++row) {
      double rest = rows(row, size + side);
      for (const std::size_t col : free) rest -= rows(row, col) * unknowns(side, col);
      unknowns(side, bound[row]) = rest;
    }
  }
  return unknowns;
}

/// Returns how far apart the fits of two sets of scaled unknowns are, with all that rounding could hide.
double gap_between_fits(const Dense& scaled, std::span<const double> one, std::span<const double> other) {
  std::vector<double> gap(scaled.cols);
  for (std::size_t col = 0; col < scaled.rows; ++col) add_multiple(scaled.row(col), gap, one[col] - other[col]);
  return length_of(gap) + 0x1p-52 * length_of(one);
}

}  // namespace

void solve_for_shortest(const Dense& factor, const Dense& scaled, std::vector<double> lengths,
                        TriangleSolution& solution) {
  const std::size_t size = factor.cols;
  const std::size_t sides = factor.rows - size;
  std::ranges::replace(lengths, 0.0, 1.0);
  const kernels::Svd svd = kernels::decompose(scaled);
  Dense rows(solution.rank, size + sides);
  // These solutions are the shortest in the scaled units. They are always safe, and the others must fit as well.
  Dense safe(sides, size);
  for (std::size_t index = 0; index < solution.rank; ++index) {
    for (std::size_t col = 0; col < size; ++col) rows(index, col) = svd.left(col, index);
    for (std::size_t side = 0; side < sides; ++side) {
      rows(index, size + side) = dot_product(svd.right.row(index), factor.row(size + side)) / svd.values[index];
      add_multiple(rows.row(index).first(size), safe.row(side), rows(index, size + side));
    }
  }
  const double noise = std::min(1e-10, solution.cutoff * solution.scaled_condition);
  solution.unknowns = shortest_under(eliminate(std::move(rows), lengths), lengths, noise);
  for (std::size_t side = 0; side < sides; ++side) {
    const std::span x = solution.unknowns.row(side);
    const double slack = 64 * solution.cutoff * (length_of(factor.row(size + side)) + length_of(safe.row(side)));
    solution.fit_slacks[side] = slack;
    if (!(gap_between_fits(scaled, x, safe.row(side)) <= slack)) {
      std::ranges::copy(safe.row(side), x.begin());
      solution.is_shortest = false;
    }
    std::ranges::transform(x, lengths, x.begin(), std::divides{});
  }
}

}  // namespace bsp::linalg
