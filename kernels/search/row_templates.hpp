// Builds the table of routines for single rows. `Sums` gives of_terms and centre, and the compiler vectorises the rest.
#pragma once

#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

template <class Sums>
struct RowRoutinesFor {
  static constexpr RowRoutines table(decltype(RowRoutines::measure) measure = nullptr,
                                     decltype(RowRoutines::round_to_int16) round_to_int16 = nullptr,
                                     decltype(RowRoutines::round_to_int8) round_to_int8 = nullptr) {
    return {{{pair_sum<true, float, float>, pair_sum<true, float, double>},
             {pair_sum<true, double, float>, pair_sum<true, double, double>}},
            {{pair_sum<false, float, float>, pair_sum<false, float, double>},
             {pair_sum<false, double, float>, pair_sum<false, double, double>}},
            {squares<float>, squares<double>},
            {centre<float>, centre<double>},
            {add<float>, add<double>},
            measure,
            round_to_int16,
            round_to_int8};
  }

  template <bool differences, class Left, class Right>
  static double pair_sum(const void* left, const void* right, std::size_t size) {
    return Sums::template of_terms<differences>(static_cast<const Left*>(left), static_cast<const Right*>(right), size);
  }

  template <class T>
  [[gnu::flatten]] static double squares(const void* row, std::size_t size) {
    return pair_sum<false, T, T>(row, row, size);
  }

  template <class T>
  static CentredSums centre(const void* row, double factor, const double* middle, double* out, std::size_t size) {
    return Sums::centre(static_cast<const T*>(row), factor, middle, out, size);
  }

  template <class T>
  static void add(const void* row, double factor, double* __restrict sums, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at) sums[at] += static_cast<const T*>(row)[at] * factor;
  }
};

}  // namespace bsp::kernels::search
