// The source of the routines for single rows. The compiler vectorises the loops that add nothing up. The others are
// left to `Sums`, which gives of_terms and centre.
#pragma once

#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

template <class Sums>
struct RowRoutinesFor {
  static constexpr RowRoutines table() {
    return {{{pair_sum<true, float, float>, pair_sum<true, float, double>},
             {pair_sum<true, double, float>, pair_sum<true, double, double>}},
            {{pair_sum<false, float, float>, pair_sum<false, float, double>},
             {pair_sum<false, double, float>, pair_sum<false, double, double>}},
            {centre<float>, centre<double>},
            {add<float>, add<double>},
            largest_magnitude,
            round_to_int16,
            round_to_int8};
  }

  template <bool differences, class Left, class Right>
  static double pair_sum(const void* left, const void* right, std::size_t size) {
    return Sums::template of_terms<differences>(static_cast<const Left*>(left), static_cast<const Right*>(right), size);
  }

  template <class T>
  static CentredSums centre(const void* row, double factor, const double* middle, double* out, std::size_t size) {
    return Sums::centre(static_cast<const T*>(row), factor, middle, out, size);
  }

  template <class T>
  static void add(const void* row, double factor, double* __restrict sums, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at) sums[at] += static_cast<const T*>(row)[at] * factor;
  }

  /// The bits of magnitudes have the order of their values, and a maximum of integers can be vectorised.
  static double largest_magnitude(const double* row, std::size_t size) {
    std::int64_t largest = 0;
    for (std::size_t at = 0; at < size; ++at) {
      const auto bits = __builtin_bit_cast(std::int64_t, __builtin_fabs(row[at]));
      largest = bits > largest ? bits : largest;
    }
    return __builtin_bit_cast(double, largest);
  }

  /// Adding this constant pushes the fraction out of a double.
  static double nearest_whole(double value) { return value + 0x1.8p52 - 0x1.8p52; }

  static void round_to_int16(const double* row, double factor, std::int16_t* out, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at)
      out[at] = static_cast<std::int16_t>(static_cast<std::int32_t>(nearest_whole(row[at] * factor)));
  }

  static RoundedSums round_to_int8(const double* __restrict row, double factor, std::int8_t* __restrict out,
                                   std::size_t size) {
    // The squared residuals are rounded up to whole units, so that they too can be added in any order.
    constexpr double unit = 0x1p-14;
    std::int32_t units = 0;
    std::int32_t total = 0;
    for (std::size_t at = 0; at < size; ++at) {
      const double whole = nearest_whole(row[at] * factor);
      const double residual = row[at] * factor - whole;
      units += static_cast<std::int32_t>(residual * residual / unit) + 1;
      total += static_cast<std::int32_t>(whole);
      out[at] = static_cast<std::int8_t>(static_cast<std::int32_t>(whole));
    }
    return {units * unit, total};
  }
};

}  // namespace bsp::kernels::search
