// The screens for AVX-512 with VNNI. Twenty-four of the thirty-two registers hold sums.
//
// Include the intrinsics first. The tests include SIMDe's imitation of them, so that this runs on any processor.
#pragma once

#include "kernels/search/screen_template.hpp"

namespace bsp::kernels::search {
namespace {

template <bool holds_bytes>
struct VnniIntegers {
  using Word = std::int32_t;
  using Real = float;
  using Words = __m512i;
  using Reals = __m512;
  static constexpr std::size_t lanes = 16;
  static constexpr std::size_t vectors = 4;

  static Words load(const Word* from) { return _mm512_loadu_si512(from); }
  static Reals load(const Real* from) { return _mm512_loadu_ps(from); }
  static Words broadcast(const Word* from) { return _mm512_set1_epi32(*from); }
  static Reals broadcast(const Real* from) { return _mm512_set1_ps(*from); }
  static void store(Real* to, Reals values) { _mm512_storeu_ps(to, values); }
  static Words accumulate(Words sums, Words base, Words query) {
#ifdef __AVX512VNNI__
    // Around the intrinsics, GCC 12 copies the sums between registers and spills some.
    if constexpr (holds_bytes) asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(base), "v"(query));
    if constexpr (!holds_bytes) asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(base), "v"(query));
    return sums;
#else
    return holds_bytes ? _mm512_dpbusd_epi32(sums, base, query) : _mm512_dpwssd_epi32(sums, base, query);
#endif
  }
  static Reals to_reals(Words sums) {
    using Lanes [[gnu::vector_size(64)]] = std::int32_t;
    return __builtin_convertvector(__builtin_bit_cast(Lanes, sums), Reals);
  }
  static unsigned at_least(Reals left, Reals right) { return _mm512_cmp_ps_mask(left, right, _CMP_GE_OQ); }
};

struct WideDoubles {
  using Word = double;
  using Real = double;
  using Words = __m512d;
  using Reals = __m512d;
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t vectors = 4;

  static Words load(const double* from) { return _mm512_loadu_pd(from); }
  static Words broadcast(const double* from) { return _mm512_set1_pd(*from); }
  static void store(double* to, Reals values) { _mm512_storeu_pd(to, values); }
  static Words accumulate(Words sums, Words base, Words query) { return _mm512_fmadd_pd(base, query, sums); }
  static Reals to_reals(Words sums) { return sums; }
  static unsigned at_least(Reals left, Reals right) { return _mm512_cmp_pd_mask(left, right, _CMP_GE_OQ); }
};

constexpr Screens vnni_table{"AVX-512 VNNI", ScreenFor<VnniIntegers<true>>::table(),
                             ScreenFor<VnniIntegers<false>>::table(), ScreenFor<WideDoubles>::table()};

}  // namespace
}  // namespace bsp::kernels::search
