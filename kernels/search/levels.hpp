// How keys relate to the products that a screen computes. It keeps to C++17 for the device code.
//
// Rows are measured from a centre c, so that data far from zero keeps its digits. Under the cosine they are first
// scaled to length 1. For two rows u and v so measured, every metric has the form
//
//     level(key) = bias(u) + bias(v) - u . v
//
// | Metric | level(key)  | bias(u)   |
// | l2     | key / 2     | u . u / 2 |
// | cosine | key         | u . u / 2 |
// | dot    | key + c . c | -c . u    |
//
// A pair can enter a list only if its key is at most the list's limit. The functions below err on the side of letting
// it through, by more than all the rounding in the key, in the centring, and in a product in doubles.
#pragma once

#include <cfloat>

#include "kernels/search/key.hpp"
#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

struct Levels {
  bool is_dot = false;
  /// Several times the relative error of any sum over a row.
  double rounding = 0;
  double centre_squares = 0;
  double factor = 1;
  double offset = 0;
  double relative_slack = 0;

  /// Returns no less than the true level of any pair whose key, as computed, is at most `limit`.
  [[nodiscard]] BSP_ON_BOTH_SIDES double of(double limit) const {
    return factor * limit + relative_slack * ::fabs(limit) + offset;
  }

  /// Returns no more than the true bias of a centred row.
  [[nodiscard]] BSP_ON_BOTH_SIDES double bias(CentredSums row) const {
    return is_dot ? -row.along_centre - rounding * (row.squares + centre_squares) : row.squares * (0.5 - rounding);
  }
};

/// Returns true if no product with a row of this length and bias overflows a float. Any other row survives every screen
/// in floats.
BSP_ON_BOTH_SIDES inline bool suits_floats(double length, double bias) {
  return length < 0x1p50 && ::fabs(bias) < 0x1p110;
}

/// Returns a float or a double that is no greater than `value`, even if that is a rounded difference. NaN gives minus
/// infinity.
template <class Real>
BSP_ON_BOTH_SIDES Real rounded_down(double value) {
  constexpr bool is_float = sizeof(Real) == sizeof(float);
  constexpr double relative = 4 * (is_float ? FLT_EPSILON : DBL_EPSILON);
  constexpr double least = 4 * (is_float ? FLT_MIN : DBL_MIN);
  constexpr double largest = (is_float ? FLT_MAX : DBL_MAX) / 2;
  if (!(value > -largest)) return -INFINITY;
  value = value < largest ? value : largest;
  return static_cast<Real>(value - relative * ::fabs(value) - least);
}

}  // namespace bsp::kernels::search
