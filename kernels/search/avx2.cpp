// The routines of a search for AVX2. Its products of bytes saturate and are no faster than those of int16, so it has no
// screen in int8.
#include <immintrin.h>

#include "kernels/search/key.hpp"
#include "kernels/search/row_templates.hpp"
#include "kernels/search/screen_template.hpp"

namespace bsp::kernels::search {
namespace {

struct VectorSums {
  static __m256d widen(const float* from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
  static __m256d widen(const double* from) { return _mm256_loadu_pd(from); }

  /// Adds up sixteen lanes in the order of sum_of_terms().
  static double total(const __m256d (&lanes)[4]) {
    const __m256d four = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    const __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
    return two[0] + two[1];
  }

  template <bool differences, class Left, class Right>
  static double of_terms(const Left* left, const Right* right, std::size_t size) {
    __m256d lanes[4] = {};
    std::size_t at = 0;
    for (; at + key_lanes <= size; at += key_lanes) {
#pragma GCC unroll 4
      for (std::size_t part = 0; part < 4; ++part) {
        const __m256d one = widen(left + at + 4 * part);
        const __m256d other = widen(right + at + 4 * part);
        lanes[part] = differences ? _mm256_fmadd_pd(one - other, one - other, lanes[part])
                                  : _mm256_fmadd_pd(one, other, lanes[part]);
      }
    }
    double sum = total(lanes);
    for (; at < size; ++at) {
      const double one = left[at];
      const double other = right[at];
      sum = differences ? __builtin_fma(one - other, one - other, sum) : __builtin_fma(one, other, sum);
    }
    return sum;
  }

  template <class T>
  static CentredSums centre(const T* row, double factor, const double* middle, double* out, std::size_t size) {
    __m256d squares[4] = {};
    __m256d along[4] = {};
    std::size_t at = 0;
    for (; at + key_lanes <= size; at += key_lanes) {
#pragma GCC unroll 4
      for (std::size_t part = 0; part < 4; ++part) {
        const __m256d origin = widen(middle + at + 4 * part);
        const __m256d offset = widen(row + at + 4 * part) * _mm256_set1_pd(factor) - origin;
        _mm256_storeu_pd(out + at + 4 * part, offset);
        squares[part] = _mm256_fmadd_pd(offset, offset, squares[part]);
        along[part] = _mm256_fmadd_pd(offset, origin, along[part]);
      }
    }
    CentredSums sums{total(squares), total(along)};
    for (; at < size; ++at) {
      out[at] = row[at] * factor - middle[at];
      sums.squares += out[at] * out[at];
      sums.along_centre += out[at] * middle[at];
    }
    return sums;
  }
};

struct Shorts {
  using Word = std::int32_t;
  using Real = float;
  using Words = __m256i;
  using Reals = __m256;
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t vectors = 2;

  static Words load(const Word* from) { return _mm256_loadu_si256(reinterpret_cast<const Words*>(from)); }
  static Reals load(const Real* from) { return _mm256_loadu_ps(from); }
  static Words broadcast(const Word* from) {
    return _mm256_castps_si256(_mm256_broadcast_ss(reinterpret_cast<const Real*>(from)));
  }
  static Reals broadcast(const Real* from) { return _mm256_set1_ps(*from); }
  static void store(Real* to, Reals values) { _mm256_storeu_ps(to, values); }
  /// Written as intrinsics, the products are all started before any is added, and they do not fit in the registers.
  static Words accumulate(Words sums, Words base, Words query) {
    Words products;
    asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(base), "x"(query));
    return sums;
  }
  static Reals to_reals(Words sums) { return _mm256_cvtepi32_ps(sums); }
  static unsigned at_least(Reals left, Reals right) {
    return _mm256_movemask_ps(_mm256_cmp_ps(left, right, _CMP_GE_OQ));
  }
};

struct Doubles {
  using Word = double;
  using Real = double;
  using Words = __m256d;
  using Reals = __m256d;
  static constexpr std::size_t lanes = 4;
  static constexpr std::size_t vectors = 2;

  static Words load(const double* from) { return _mm256_loadu_pd(from); }
  static Words broadcast(const double* from) { return _mm256_set1_pd(*from); }
  static void store(double* to, Reals values) { _mm256_storeu_pd(to, values); }
  static Words accumulate(Words sums, Words base, Words query) { return _mm256_fmadd_pd(base, query, sums); }
  static Reals to_reals(Words sums) { return sums; }
  static unsigned at_least(Reals left, Reals right) {
    return _mm256_movemask_pd(_mm256_cmp_pd(left, right, _CMP_GE_OQ));
  }
};

}  // namespace

constinit const RowRoutines avx2_rows = RowRoutinesFor<VectorSums>::table();
constinit const Screens avx2_screens{"AVX2", {}, ScreenFor<Shorts>::table(), ScreenFor<Doubles>::table()};

}  // namespace bsp::kernels::search
