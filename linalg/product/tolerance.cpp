#include "linalg/product/tolerance.hpp"

#include <cfloat>
#include <cmath>

namespace bsp::linalg::product {
namespace {

using kernels::Precision;

constexpr double double_unit = DBL_EPSILON / 2;

double input_error_of(Precision precision) {
  if (precision == Precision::tf32) return 0x1p-10;  // Tensor cores may cut off, rather than round, to 11 bits.
  return precision == Precision::f32 ? FLT_EPSILON / 2 : double_unit;
}

}  // namespace

// The margin covers the rounding of the bound itself.
double rounding(std::size_t operations, double unit) {
  return 1.01 * std::expm1(static_cast<double>(operations) * unit);
}

double unit_of(ElementType type) { return type == ElementType::f32 ? FLT_EPSILON / 2 : double_unit; }

Tolerance::Tolerance(Precision precision, std::size_t k, std::size_t longest_sum)
    : type_(kernels::GemmOptions{precision}.arithmetic(ElementType::f64)),
      k_(k),
      // Tensor cores may cut off their sums too, which doubles each error.
      longest_sum_(precision == Precision::tf32 ? 2 * longest_sum : longest_sum),
      input_error_(input_error_of(precision)),
      product_error_((1 + rounding(2, input_error_)) * rounding(longest_sum_ + 1, unit_of(type_)) +
                     rounding(2, input_error_)),
      entry_error_(product_error_ + rounding(k, double_unit)),
      worst_absolute_error_(2 * static_cast<double>(k) * (is_single() ? FLT_MIN : DBL_MIN)),
      usual_absolute_error_(worst_absolute_error_) {}

double Tolerance::floor() const { return is_single() ? FLT_MIN : 0; }

bool Tolerance::allow_error_in_norm(int strassen_depth, double a, double b) {
  // Squares below the least normal number were lost from the lengths.
  const double lost = std::sqrt(static_cast<double>(k_)) * (std::sqrt(DBL_MIN) + floor());
  a += lost;
  b += lost;
  const double growth = std::pow(12, strassen_depth);
  const double largest = (is_single() ? FLT_MAX : DBL_MAX) / 4 / growth;
  const bool stays_finite = a < largest && b < largest && a * b < largest;
  if (!stays_finite) return false;
  // Each sum of blocks rounds once for each of its terms. Emulation rounds each factor relative to its whole row or
  // column, which is no worse than that many roundings of their lengths.
  const std::size_t more = strassen_depth == 0 ? 4 * k_ : std::size_t{2} << strassen_depth;
  worst_absolute_error_ = growth * (worst_absolute_error_ + (product_error_ + rounding(more, unit_of(type_))) * a * b);
  usual_absolute_error_ = growth * usual_absolute_error_ + std::ldexp(unit_of(type_), strassen_depth) *
                                                               std::sqrt(static_cast<double>(longest_sum_)) * a * b;
  return true;
}

double Tolerance::entry(double magnitude) const { return entry_error_ * magnitude + worst_absolute_error_; }

double Tolerance::row_factor(std::size_t cols) const {
  if (!is_single()) return product_error_ + (1 + product_error_) * rounding(k_ + 3 * cols, double_unit);
  // Independent roundings add up like a random walk. The constant covers those of the check itself.
  return (2 * std::sqrt(static_cast<double>(longest_sum_)) + 8) * unit_of(type_) + 4 * input_error_;
}

double Tolerance::row_term(std::size_t cols) const {
  const auto count = static_cast<double>(cols + 1);
  return is_single() ? std::sqrt(count) * usual_absolute_error_ : count * (worst_absolute_error_ + DBL_MIN);
}

}  // namespace bsp::linalg::product
