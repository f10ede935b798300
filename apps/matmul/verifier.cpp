#include "verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <map>
#include <mutex>
#include <random>

#include <bsp/io/parallel.hpp>

namespace matmul {
namespace {

using bsp::io::Range;
using bsp::kernels::Precision;
using bsp::kernels::Tile;

constexpr std::size_t sampled_rows = 8;
constexpr std::size_t sampled_cols = 4;

/// Bounds the relative error of `operations` roundings in a row. The margin covers the rounding of the bound itself.
double rounding(std::size_t operations, double unit = DBL_EPSILON / 2) {
  return 1.01 * std::expm1(static_cast<double>(operations) * unit);
}

Projection dot(const double* left, const double* right, std::size_t size, double floor) {
  double value = 0;
  double magnitude = 0;
#pragma omp simd reduction(+ : value, magnitude)
  for (std::size_t index = 0; index < size; ++index) {
    value += left[index] * right[index];
    magnitude += (std::abs(left[index]) + floor) * (std::abs(right[index]) + floor);
  }
  return {value, magnitude};
}

Projection dot(const double* left, std::span<const Projection> right, double floor) {
  double value = 0;
  double magnitude = 0;
#pragma omp simd reduction(+ : value, magnitude)
  for (std::size_t index = 0; index < right.size(); ++index) {
    value += left[index] * right[index].value;
    magnitude += (std::abs(left[index]) + floor) * right[index].magnitude;
  }
  return {value, magnitude};
}

/// Adds one comparison to `tally`, and returns true if it is the first to fail. A bound with room to spare below
/// infinity means that no partial sum of a right result can have overflowed.
bool judge(Tally& tally, double found, Projection expected, double tolerance, double least_weight) {
  if (!std::isfinite(4 * expected.magnitude)) {
    ++tally.unchecked;
    return false;
  }
  ++tally.checked;
  tally.sensitivity = std::max(tally.sensitivity, 2 * tolerance / least_weight);
  return !(std::abs(found - expected.value) <= tolerance) && ++tally.wrong == 1;
}

/// Sums the tallies of parts of `rows`, in row order.
template <class Check>
Tally in_parallel(int threads, Range rows, Check check) {
  std::mutex mutex;
  std::map<std::size_t, Tally> parts;
  bsp::io::parallel_for(threads, rows, [&](Range part) {
    Tally tally = check(part);
    const std::lock_guard lock(mutex);
    parts[part.begin] = std::move(tally);
  });
  Tally total;
  for (const auto& [row, tally] : parts) total += tally;
  return total;
}

/// One random index from each of `count` equal parts of `size`, or all if there are fewer.
std::vector<std::size_t> stratified(std::size_t size, std::size_t count, std::mt19937_64& random) {
  std::vector<std::size_t> indices(std::min(size, count));
  for (std::size_t part = 0; part < indices.size(); ++part) {
    const Range range = bsp::io::split(size, indices.size(), part);
    indices[part] = range.begin + random() % range.size();
  }
  return indices;
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  checked += other.checked;
  unchecked += other.unchecked;
  wrong += other.wrong;
  sensitivity = std::max(sensitivity, other.sensitivity);
  if (first_error.empty()) first_error = other.first_error;
  return *this;
}

Findings& Findings::operator+=(const Findings& other) {
  rows += other.rows;
  entries += other.entries;
  return *this;
}

Verifier::Verifier(Matrix a, Matrix b, bsp::io::Block place, const bsp::kernels::GemmOptions& options,
                   std::uint64_t seed, int threads)
    : a_(a),
      b_(b),
      place_(place),
      seed_(seed),
      threads_(threads),
      x_(b.cols),
      product_error_(options.precision == Precision::f32 ? rounding(a.cols + 2, FLT_EPSILON / 2) : rounding(a.cols)),
      underflow_(2 * static_cast<double>(a.cols) * (options.precision == Precision::f32 ? FLT_MIN : DBL_MIN)),
      floor_(options.precision == Precision::f32 ? FLT_MIN : 0) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> around_zero(-0.5, 0.5);
  for (double& entry : x_) {
    const double drawn = around_zero(random);
    entry = drawn + std::copysign(0.5, drawn);
  }
}

bool Verifier::allow_for_strassen(int depth) {
  const auto largest = [](Matrix matrix) {
    // Without their signs, doubles have the order of their bits, with infinity and NaN last.
    std::uint64_t most = 0;
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      for (const double value : std::span(matrix.row(row), matrix.cols))
        most = std::max(most, std::bit_cast<std::uint64_t>(value) << 1);
    }
    return std::bit_cast<double>(most >> 1);
  };
  const double a = largest(a_);
  const double b = largest(b_);
  // Higham's bound for Winograd's form (Accuracy and Stability of Numerical Algorithms, theorem 23.3), doubled to
  // cover its higher orders and the peeled edges.
  const double leaf = std::ldexp(static_cast<double>(a_.cols), -depth) + 1;
  const double growth = 2 * std::pow(18, depth) * (leaf * leaf + 6 * leaf);
  if (!std::isfinite(growth * a) || !std::isfinite(growth * b) || !std::isfinite(growth * a * b)) return false;
  norm_error_ = growth * (DBL_EPSILON / 2 * a * b + DBL_MIN);
  return true;
}

std::vector<Projection> Verifier::project(Range rows, Range panel) const {
  std::vector<Projection> bx(rows.size());
  bsp::io::parallel_for(threads_, rows, [&](Range part) {
    for (std::size_t row = part.begin; row < part.end; ++row) {
      Projection& entry = bx[row - rows.begin] = dot(b_.row(row) + panel.begin, &x_[panel.begin], panel.size(), floor_);
      entry.magnitude += DBL_MIN;  // Underflow here is multiplied by A later.
    }
  });
  return bx;
}

Findings Verifier::check_fast(const Tile& tile, Matrix c, std::span<const Projection> bx) const {
  return {in_parallel(threads_, {0, tile.rows}, [&](Range rows) { return check_rows(tile, rows, c, bx); }),
          check_sample(tile, c)};
}

Findings Verifier::check_full(const Tile& tile, Matrix c) const {
  return {{}, in_parallel(threads_, {0, tile.rows}, [&](Range rows) { return recompute(tile, rows, c); })};
}

Tally Verifier::check_rows(const Tile& tile, Range rows, Matrix c, std::span<const Projection> bx) const {
  const double error = product_error_ + (1 + product_error_) * rounding(a_.cols + 3 * tile.cols);
  const double underflow = static_cast<double>(tile.cols + 1) * (underflow_ + norm_error_ + DBL_MIN);
  Tally tally;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const double found = dot(c.row(row), &x_[tile.col], tile.cols, 0).value;
    const Projection expected = dot(a_.row(tile.row + row), bx, floor_);
    const double tolerance = error * expected.magnitude + underflow;
    if (judge(tally, found, expected, tolerance, 0.5)) {
      tally.first_error = fmt::format("row {} of C x is {}, and that of A (B x) is {} +- {:.2g}",
                                      place_.rows.begin + tile.row + row, found, expected.value, tolerance);
    }
  }
  return tally;
}

std::vector<double> Verifier::column_of_b(std::size_t col) const {
  std::vector<double> column(b_.rows);
  for (std::size_t row = 0; row < b_.rows; ++row) column[row] = b_.row(row)[col];
  return column;
}

void Verifier::check_entry(std::size_t row, std::size_t col, std::span<const double> column, double found,
                           Tally& tally) const {
  const Projection expected = dot(a_.row(row), column.data(), column.size(), floor_);
  const double tolerance = (product_error_ + rounding(a_.cols)) * expected.magnitude + underflow_ + norm_error_;
  if (judge(tally, found, expected, tolerance, 1)) {
    tally.first_error = fmt::format("C[{}][{}] is {}, and should be {} +- {:.2g}", place_.rows.begin + row,
                                    place_.cols.begin + col, found, expected.value, tolerance);
  }
}

Tally Verifier::check_sample(const Tile& tile, Matrix c) const {
  std::mt19937_64 random(seed_ + tile.row * b_.cols + tile.col + 1);
  Tally tally;
  for (const std::size_t col : stratified(tile.cols, sampled_cols, random)) {
    const std::vector<double> column = column_of_b(tile.col + col);
    for (const std::size_t row : stratified(tile.rows, sampled_rows, random)) {
      check_entry(tile.row + row, tile.col + col, column, c.row(row)[col], tally);
    }
  }
  return tally;
}

Tally Verifier::recompute(const Tile& tile, Range rows, Matrix c) const {
  // A few columns of B at a time stay in cache while the rows of A pass by.
  constexpr std::size_t batch = 16;
  Tally tally;
  std::vector<std::vector<double>> columns;
  for (std::size_t first = 0; first < tile.cols; first += batch) {
    columns.clear();
    for (std::size_t col = first; col < std::min(first + batch, tile.cols); ++col)
      columns.push_back(column_of_b(tile.col + col));
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (std::size_t col = first; col < first + columns.size(); ++col) {
        check_entry(tile.row + row, tile.col + col, columns[col - first], c.row(row)[col], tally);
      }
    }
  }
  return tally;
}

}  // namespace matmul
