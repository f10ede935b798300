// How far a right product may lie from the checks' own results. docs/matmul.md derives the bounds.
#pragma once

#include <cstddef>
#include <optional>

#include <bsp/kernels/gemm.hpp>

namespace bsp::linalg::product {

/// Bounds the relative error of `operations` roundings in a row, each at most `unit`.
double rounding(std::size_t operations, double unit);

/// Returns the unit roundoff of f64 or f32.
double unit_of(ElementType type);

class Tolerance {
 public:
  /// The product has inner size `k`. No term passes through more than `longest_sum` roundings as it is summed.
  Tolerance(kernels::Precision precision, std::size_t k, std::size_t longest_sum);

  /// Widens the bounds for an algorithm whose error is bounded in norm only: `strassen_depth` levels of Strassen's
  /// recursion, or emulated f64. `a` is the length of the longest row of A, and `b` that of the longest column of B.
  /// Returns false, and changes nothing, if they are so large or so odd that the algorithm could spread infinity or
  /// NaN.
  bool allow_error_in_norm(int strassen_depth, double a, double b);

  /// In single precision a worst-case bound on a row is too loose to be of use. Rows then only raise suspicion.
  [[nodiscard]] bool is_single() const { return type_ == ElementType::f32; }
  /// Is added to the magnitude of each input, since one that underflows as a float has no bound on its relative error.
  [[nodiscard]] double floor() const;

  /// Returns the worst-case bound for an entry whose terms' magnitudes add up to `magnitude`.
  [[nodiscard]] double entry(double magnitude) const;

  /// Returns the bound for a row of C x over `cols` columns.
  ///
  /// In double precision it holds in the worst case, and `magnitude` is that row of |A| |B| |x|. In single precision it
  /// is some ten times the usual error, and `magnitude` is the row of |A| times the lengths of the rows of B.
  [[nodiscard]] double row(double magnitude, std::size_t cols) const {
    return row_factor(cols) * magnitude + row_term(cols);
  }
  /// The two parts of row(), for a loop over many rows.
  [[nodiscard]] double row_factor(std::size_t cols) const;
  [[nodiscard]] double row_term(std::size_t cols) const;

 private:
  ElementType type_;
  std::size_t k_;
  std::size_t longest_sum_;
  /// The relative error of each factor, from rounding it to the type that is multiplied.
  double input_error_;
  /// The product's error in one entry, as a fraction of its sum of magnitudes.
  double product_error_;
  /// The same with the error of the check's own sum.
  double entry_error_;
  /// The worst and the usual error in any entry that does not follow from its own terms.
  double worst_absolute_error_;
  double usual_absolute_error_;
};

}  // namespace bsp::linalg::product
