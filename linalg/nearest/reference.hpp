#pragma once

#include <cfloat>

#include <bsp/core/convert.hpp>
#include <bsp/linalg/context.hpp>

#include "linalg/loops.hpp"

namespace bsp::linalg {

/// A key as the checks compute it. The key that a search gives the same pair lies within `error` of it.
struct ReferenceKey {
  double value;
  double error;

  /// Returns true if a search must have found this pair nearer than `key`.
  [[nodiscard]] bool is_below(double key) const { return value + error < key; }
  [[nodiscard]] bool agrees_with(double key) const { return std::abs(value - key) <= error; }
};

/// Rows from which the checks compute keys, by other code and in part by other formulas than the search.
class ReferenceRows {
 public:
  explicit ReferenceRows(Metric metric) : metric_(metric) {}

  void clear() { lengths_.clear(); }

  /// Adds `rows` after those that it holds.
  void append(const ConstMatrixRef& rows) {
    const std::size_t first = size();
    width_ = rows.cols;
    values_.resize((first + rows.rows) * width_);
    convert(rows, {&values_[first * width_], rows.rows, width_});
    lengths_.resize(first + rows.rows);
    for (std::size_t index = first; index < size() && metric_ != Metric::l2; ++index) {
      const std::span entries(&values_[index * width_], width_);
      lengths_[index] = metric_ == Metric::cosine ? normalise(entries) : length_of(entries);
    }
  }

  [[nodiscard]] std::size_t size() const { return lengths_.size(); }
  /// Returns a row, which under the cosine has length 1.
  [[nodiscard]] std::span<const double> row(std::size_t index) const { return {&values_[index * width_], width_}; }

  [[nodiscard]] ReferenceKey key(std::size_t index, const ReferenceRows& others, std::size_t other) const {
    constexpr double underflow = 1e-300;
    const double rounding = 4 * static_cast<double>(width_ + 8) * DBL_EPSILON;
    if (metric_ == Metric::dot)
      return {-dot_product(row(index), others.row(other)),
              rounding * lengths_[index] * others.lengths_[other] + underflow};
    const double squares = squared_gap(row(index), others.row(other));
    if (metric_ == Metric::l2) return {squares, rounding * squares + underflow};
    return {squares / 2, 2 * rounding};
  }

 private:
  Metric metric_;
  std::size_t width_ = 0;
  std::vector<double> values_;
  std::vector<double> lengths_;
};

}  // namespace bsp::linalg
