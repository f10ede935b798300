// The routines of a search for any processor. Without special instructions a screen in integers gains nothing.
#include <cstring>

#include "kernels/search/key.hpp"
#include "kernels/search/row_templates.hpp"
#include "kernels/search/screen_template.hpp"

namespace bsp::kernels::search {
namespace {

struct PlainSums {
  template <bool differences, class Left, class Right>
  static double of_terms(const Left* left, const Right* right, std::size_t size) {
    return sum_of_terms<differences>(left, right, size);
  }

  template <class T>
  static CentredSums centre(const T* row, double factor, const double* middle, double* out, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at) out[at] = row[at] * factor - middle[at];
    return {sum_of_terms<false>(out, out, size), sum_of_terms<false>(out, middle, size)};
  }
};

struct Pairs {
  using Word = double;
  using Real = double;
  using Words [[gnu::vector_size(16)]] = double;
  using Reals = Words;
  static constexpr std::size_t lanes = 2;
  static constexpr std::size_t vectors = 2;

  static Words load(const double* from) { return Words{from[0], from[1]}; }
  static Words broadcast(const double* from) { return Words{*from, *from}; }
  static void store(double* to, Reals values) { std::memcpy(to, &values, sizeof values); }
  static Words accumulate(Words sums, Words base, Words query) { return sums + base * query; }
  static Reals to_reals(Words sums) { return sums; }
  static unsigned at_least(Reals left, Reals right) {
    return (left[0] >= right[0] ? 1U : 0U) | (left[1] >= right[1] ? 2U : 0U);
  }
};

}  // namespace

constinit const RowRoutines portable_rows = RowRoutinesFor<PlainSums>::table();
constinit const Screens portable_screens{"portable code", {}, {}, ScreenFor<Pairs>::table()};

}  // namespace bsp::kernels::search
