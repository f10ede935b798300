// The routines of a search for AVX2.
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

Extents measure(const double* row, std::size_t size) {
  __m256d largest[4] = {};
  __m256d squares[4] = {};
  for (std::size_t at = 0; at < size; at += rounded_together) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < 4; ++part) {
      const __m256d word = _mm256_loadu_pd(row + at + 4 * part);
      largest[part] = _mm256_max_pd(largest[part], _mm256_andnot_pd(_mm256_set1_pd(-0.0), word));
      squares[part] = _mm256_fmadd_pd(word, word, squares[part]);
    }
  }
  const auto larger = [](double one, double other) { return one > other ? one : other; };
  const __m256d most = _mm256_max_pd(_mm256_max_pd(largest[0], largest[1]), _mm256_max_pd(largest[2], largest[3]));
  const __m256d sums = (squares[0] + squares[1]) + (squares[2] + squares[3]);
  return {larger(larger(most[0], most[1]), larger(most[2], most[3])), larger(sums[0] + sums[1], sums[2] + sums[3])};
}

/// Adding this pushes the fraction out of a double, and leaves the nearest integer in its low bits.
constexpr double rounding_shift = 0x1.8p52;

/// Returns sixteen shifted doubles as int16. The low lane has the first half of each four, and the high lane the
/// second.
__m256i low_bits_of(const __m256d (&shifted)[4]) {
  const auto of_two = [](__m256d one, __m256d other) {
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castpd_ps(one), _mm256_castpd_ps(other), 0x88));
  };
  return _mm256_packs_epi32(of_two(shifted[0], shifted[1]), of_two(shifted[2], shifted[3]));
}

void round_to_int16(const double* row, double factor, std::int16_t* out, std::size_t size) {
  for (std::size_t at = 0; at < size; at += rounded_together) {
    __m256d shifted[4];
#pragma GCC unroll 4
    for (std::size_t part = 0; part < 4; ++part)
      shifted[part] =
          _mm256_fmadd_pd(_mm256_loadu_pd(row + at + 4 * part), _mm256_set1_pd(factor), _mm256_set1_pd(rounding_shift));
    // The permutation restores the order, so that the zeros that fill a row stay at its end.
    const __m256i in_order =
        _mm256_permutevar8x32_epi32(low_bits_of(shifted), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + at), in_order);
  }
}

RoundedSums round_to_int8(const double* row, double factor, std::int8_t* out, std::size_t size) {
  __m256d squares[4] = {};
  __m256i totals{};
  for (std::size_t at = 0; at < size; at += rounded_together) {
    __m256d shifted[4];
#pragma GCC unroll 4
    for (std::size_t part = 0; part < 4; ++part) {
      const __m256d values = _mm256_loadu_pd(row + at + 4 * part);
      shifted[part] = _mm256_fmadd_pd(values, _mm256_set1_pd(factor), _mm256_set1_pd(rounding_shift));
      const __m256d residual =
          _mm256_fmsub_pd(values, _mm256_set1_pd(factor), shifted[part] - _mm256_set1_pd(rounding_shift));
      squares[part] = _mm256_fmadd_pd(residual, residual, squares[part]);
    }
    const __m256i shorts = low_bits_of(shifted);
    totals = _mm256_add_epi32(totals, _mm256_madd_epi16(shorts, _mm256_set1_epi16(1)));
    const __m256i bytes = _mm256_packs_epi16(shorts, shorts);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + at),
                     _mm_unpacklo_epi16(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)));
  }
  totals = _mm256_add_epi32(totals, _mm256_shuffle_epi32(totals, 0x4e));
  totals = _mm256_add_epi32(totals, _mm256_shuffle_epi32(totals, 0xb1));
  return {VectorSums::total(squares), {_mm256_extract_epi32(totals, 0), _mm256_extract_epi32(totals, 4)}};
}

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

/// Twice as fast as Shorts, because it sums in 16 bits and widens only at the end.
struct Bytes : Shorts {
  static Words accumulate(Words sums, Words base, Words query) {
    Words products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(base), "x"(query));
    return sums;
  }
  static Reals to_reals(Words sums) { return _mm256_cvtepi32_ps(_mm256_madd_epi16(sums, _mm256_set1_epi16(1))); }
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

constinit const RowRoutines avx2_rows = RowRoutinesFor<VectorSums>::table(measure, round_to_int16, round_to_int8);
constinit const Screens avx2_screens{"AVX2", ScreenFor<Bytes>::table(), ScreenFor<Shorts>::table(),
                                     ScreenFor<Doubles>::table(), true};

}  // namespace bsp::kernels::search
