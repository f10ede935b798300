#pragma once

#include <bsp/codec.hpp>

#include "linalg/rows.hpp"

namespace bsp::linalg {

/// One pass that adds up the columns of X, their squares, and a band of the products of two columns.
///
/// The rows are first shifted by the middle of a sample, unless that is declined. What is left of the mean is then
/// about as small as the spread, so taking it out afterwards cancels few digits.
class Moments {
 public:
  Moments(Context& context, io::Matrix x, bool shifts);

  /// Starts a pass for the products of the columns in `band` with all columns. The band may be empty.
  void begin(Range band);
  /// A collective that takes one step of the pass. After the last it returns false, and every member has the totals.
  /// Throws WrongResult if the products disagree with a projection that plain loops have formed.
  bool step();
  [[nodiscard]] double fraction_done() const {
    return static_cast<double>(sums_.steps) / static_cast<double>(steps_.count());
  }
  [[nodiscard]] Range band() const { return sums_.band; }

  void save(Writer& out) const { out.write(sums_); }
  void restore(Reader& in) { in.read(sums_); }

  // These give the results of a finished pass. With a shift they are about the mean, and otherwise about zero.

  /// Returns the sum of the products of a column in the band with any column.
  [[nodiscard]] double product(std::size_t row, std::size_t col) const;
  /// Returns the sum of the squares of a column, which is exactly zero if the column is constant.
  [[nodiscard]] double squares(std::size_t col) const;
  [[nodiscard]] std::vector<double> mean() const;
  /// Returns what rounding to doubles has taken from mean().
  [[nodiscard]] std::vector<double> mean_remainder() const;
  /// Throws InputError if a column varies, but so little that its squares have lost digits to underflow.
  void require_measurable_columns() const;
  /// Returns the root of each column's sum of squares about the shift, over `divisor`.
  [[nodiscard]] std::vector<double> deviations(double divisor) const;
  /// Returns a bound on the rounding error of a product, as a fraction of the lengths of its two columns.
  [[nodiscard]] double rounding() const;
  /// Returns all products, divided by `divisor`, and keeps none. The band must have all columns.
  Dense take_products(double divisor);

 private:
  struct Sums {
    Range band;
    std::size_t steps = 0;
    /// If the band has all columns, only the upper triangle is valid until the pass ends.
    Dense products;
    /// Three rows: the sums of the columns, of their squares, and of their products with the row times `weights_`.
    Dense columns;

    auto fields() { return std::tie(band, steps, products, columns); }
  };

  void add_block(Range rows);
  void check() const;
  [[nodiscard]] double mean_product(std::size_t row, std::size_t col) const;

  Context& context_;
  io::Matrix x_;
  bool shifts_;
  std::vector<double> shift_;
  std::vector<double> weights_;
  PassSteps steps_;
  Dense block_;
  Sums sums_;
};

}  // namespace bsp::linalg
