#include "linalg/statistics/moments.hpp"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include <bsp/io/parallel.hpp>

#include "linalg/loops.hpp"
#include "linalg/vectorised.hpp"

namespace bsp::linalg {
namespace {

enum ColumnSum : std::uint8_t { of_values, of_squares, of_projections };

/// Adds the columns in `cols` of `block` to the three rows of `sums`. `projections` has a factor for each row.
FOR_EACH_INSTRUCTION_SET void add_to_column_sums(const Dense& block, const double* projections, Range cols,
                                                 Dense& sums) {
  double* const values = sums.row(of_values).data();
  double* const squares = sums.row(of_squares).data();
  double* const projected = sums.row(of_projections).data();
  const auto add_rows = [&]<std::size_t count> [[gnu::always_inline]] (std::size_t first) {
    const double* const rows = block.row(first).data();
    const std::size_t stride = block.cols;
#pragma omp simd
    for (std::size_t col = cols.begin; col < cols.end; ++col) {
      double value = values[col];
      double square = squares[col];
      double projection = projected[col];
      for (std::size_t row = 0; row < count; ++row) {
        const double entry = rows[row * stride + col];
        value += entry;
        square += entry * entry;
        projection += entry * projections[first + row];
      }
      values[col] = value;
      squares[col] = square;
      projected[col] = projection;
    }
  };
  std::size_t row = 0;
  for (; row + 4 <= block.rows; row += 4) add_rows.template operator()<4>(row);
  for (; row < block.rows; ++row) add_rows.template operator()<1>(row);
}

}  // namespace

Moments::Moments(Context& context, io::Matrix x, bool shifts)
    : context_(context),
      x_(std::move(x)),
      shifts_(shifts),
      shift_(x_.shape().cols),
      weights_(random_weights(shift_.size(), 0)),
      steps_(context, x_.shape()) {
  prefetch_rows(x_, steps_.all_rows());
  const ColumnSample sample(context, x_);
  if (shifts) shift_ = sample.middles;
  // With these weights a column of small values has as much say in the check as one of large values.
  std::vector<double> sizes = sample.spreads;
  for (std::size_t col = 0; col < sizes.size() && !shifts; ++col) sizes[col] += std::abs(sample.middles[col]);
  const double largest = std::max(std::ranges::max(sizes), 1.0);
  for (std::size_t col = 0; col < sizes.size(); ++col)
    weights_[col] /= sizes[col] > 1e-100 * largest ? sizes[col] : largest;
  const double heaviest = std::abs(std::ranges::max(weights_, {}, [](double weight) { return std::abs(weight); }));
  for (double& weight : weights_) weight /= heaviest;
}

void Moments::begin(Range band) {
  sums_ = {};
  sums_ = {band, 0, Dense(band.size(), shift_.size()), Dense(3, shift_.size())};
}

bool Moments::step() {
  for_each_run(steps_.rows(sums_.steps), product_block_rows(context_, shift_.size()),
               [&](Range rows) { add_block(rows); });
  if (++sums_.steps < steps_.count()) return true;
  block_ = {};
  Dense& products = sums_.products;
  for (std::size_t row = 0; row < products.rows && products.rows == products.cols; ++row) {
    for (std::size_t col = 0; col < row; ++col) products(row, col) = products(col, row);
  }
  context_.group.all_reduce(std::span(products.values), Sum{});
  context_.group.all_reduce(std::span(sums_.columns.values), Sum{});
  if (context_.verify != Verify::off) check();
  return false;
}

void Moments::add_block(Range rows) {
  load_shifted(x_, rows, shift_, context_.threads, block_);
  std::vector<double> projections(block_.rows);
  io::parallel_for(context_.threads, {0, block_.rows}, [&](Range some) {
    for (std::size_t row = some.begin; row < some.end; ++row) projections[row] = dot_product(block_.row(row), weights_);
  });
  // Sums over a block come first, so that the totals pass through few roundings.
  Dense columns(3, block_.cols);
  io::parallel_for(std::min(context_.threads, static_cast<int>(block_.cols / 64)), {0, block_.cols},
                   [&](Range cols) { add_to_column_sums(block_, projections.data(), cols, columns); });
  constexpr double safe_square = kernels::largest_searchable * kernels::largest_searchable;
  if (!std::ranges::all_of(columns.row(of_squares), [](double sum) { return sum < safe_square; }))
    require_usable(x_, rows);
  add_multiple(columns.values, sums_.columns.values, 1);

  const Range band = sums_.band;
  const ConstMatrixRef all = block_.ref();
  context_.device->gemm({.a = all.part(0, band.begin, all.rows, band.size()).transposed(),
                         .b = all,
                         .c = sums_.products.ref(),
                         .beta = 1,
                         .options = {.only_upper = band.size() == all.cols}});
}

/// A term passes through the sum of its block, then those of the blocks and of the members, and then that of a row.
double Moments::rounding() const {
  const auto [rows, cols] = x_.shape();
  const std::size_t block_rows = std::min(rows, product_block_rows(context_, cols));
  const std::size_t sums = block_rows + rows / block_rows + steps_.count() + context_.group.count() + cols;
  return 4 * static_cast<double>(sums) * DBL_EPSILON;
}

/// By Cauchy and Schwarz, the magnitudes of the terms of a product add up to at most the lengths of its two columns.
void Moments::check() const {
  constexpr double underflow = 1e-300;
  const auto length = [&](std::size_t col) { return std::sqrt(sums_.columns(of_squares, col) + underflow); };
  double weighted_lengths = 0;
  for (std::size_t col = 0; col < shift_.size(); ++col) weighted_lengths += std::abs(weights_[col]) * length(col);
  for (std::size_t row = sums_.band.begin; row < sums_.band.end; ++row) {
    const double found = dot_product(sums_.products.row(row - sums_.band.begin), weights_);
    const double expected = sums_.columns(of_projections, row);
    if (std::abs(found - expected) <= rounding() * length(row) * weighted_lengths + underflow) continue;
    throw WrongResult(
        fmt::format("the products of column {} are wrong: weighted, they add up to {}, and should add up to {}", row,
                    found, expected));
  }
}

double Moments::mean_product(std::size_t row, std::size_t col) const {
  if (!shifts_) return 0;
  // The order of the two factors is fixed, so that the result is symmetric to the last bit.
  const auto [low, high] = std::minmax(row, col);
  return sums_.columns(of_values, low) / static_cast<double>(x_.shape().rows) * sums_.columns(of_values, high);
}

double Moments::product(std::size_t row, std::size_t col) const {
  return row == col ? squares(col) : sums_.products(row - sums_.band.begin, col) - mean_product(row, col);
}

double Moments::squares(std::size_t col) const {
  return std::max(0.0, sums_.columns(of_squares, col) - mean_product(col, col));
}

std::vector<double> Moments::mean() const {
  std::vector<double> mean = shift_;
  for (std::size_t col = 0; col < mean.size(); ++col)
    mean[col] += sums_.columns(of_values, col) / static_cast<double>(x_.shape().rows);
  return mean;
}

std::vector<double> Moments::mean_remainder() const {
  std::vector<double> remainder = mean();
  for (std::size_t col = 0; col < remainder.size(); ++col)
    remainder[col] =
        (shift_[col] - remainder[col]) + sums_.columns(of_values, col) / static_cast<double>(x_.shape().rows);
  return remainder;
}

void Moments::require_measurable_columns() const {
  for (std::size_t col = 0; col < shift_.size(); ++col) {
    const bool varies = sums_.columns(of_values, col) != 0 || sums_.columns(of_squares, col) != 0 ||
                        sums_.columns(of_projections, col) != 0;
    if (varies && sums_.columns(of_squares, col) < 1e-290)
      throw InputError(x_.name(),
                       fmt::format("column {} varies so little that its squares underflow; scale it up", col));
  }
}

std::vector<double> Moments::deviations(double divisor) const {
  std::vector<double> roots(shift_.size());
  std::ranges::transform(sums_.columns.row(of_squares), roots.begin(),
                         [&](double sum) { return std::sqrt(sum / divisor); });
  return roots;
}

Dense Moments::take_products(double divisor) {
  for (std::size_t row = 0; row < shift_.size(); ++row) {
    for (std::size_t col = 0; col < shift_.size(); ++col) sums_.products(row, col) = product(row, col) / divisor;
  }
  return std::exchange(sums_.products, {});
}

}  // namespace bsp::linalg
