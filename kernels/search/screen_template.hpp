// The source of the screens. Each file for an instruction set includes it, with `Simd` types of its own.
//
// A Simd type gives `Word` and `Real`, their vectors `Words` and `Reals`, the `lanes` of those, and the `vectors`
// across a panel. Its function accumulate adds the products within each word, and at_least returns a bit for each lane.
#pragma once

#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

template <class Simd>
struct ScreenFor {
  using Word = Simd::Word;
  using Real = Simd::Real;
  using Sums = typename Simd::Words[strip_queries][Simd::vectors];

  static constexpr std::size_t panel_rows = Simd::vectors * Simd::lanes;
  static constexpr Screen<Word, Real> table() { return {panel_rows, find}; }

  static std::size_t find(Strip<Word, Real>& strip, std::size_t panel) {
    return strip.mutual ? find_in<true>(strip, panel) : find_in<false>(strip, panel);
  }

  template <bool mutual>
  static std::size_t find_in(Strip<Word, Real>& strip, std::size_t panel) {
    for (; panel < strip.panel_count; ++panel) {
      Sums sums;
      multiply(strip, strip.panels + panel * strip.words * panel_rows, sums);
      if (compare<mutual>(strip, panel * panel_rows, sums)) break;
    }
    return panel;
  }

  [[gnu::always_inline]] static void multiply(const Strip<Word, Real>& strip, const Word* base, Sums& sums) {
#pragma GCC unroll 24
    for (std::size_t at = 0; at < strip_queries * Simd::vectors; ++at)
      sums[at / Simd::vectors][at % Simd::vectors] = Simd::broadcast(strip.start + at / Simd::vectors);
    const std::size_t words = strip.words;
    const Word* query = strip.queries;
    const Word* const end = query + words;
    if (query == end) __builtin_unreachable();
#pragma GCC unroll 2
    for (; query != end; ++query, base += panel_rows) {
      typename Simd::Words rows[Simd::vectors];
#pragma GCC unroll 4
      for (std::size_t part = 0; part < Simd::vectors; ++part) rows[part] = Simd::load(base + part * Simd::lanes);
#pragma GCC unroll 6
      for (std::size_t row = 0; row < strip_queries; ++row) {
        const auto word = Simd::broadcast(query + row * words);
#pragma GCC unroll 4
        for (std::size_t part = 0; part < Simd::vectors; ++part)
          sums[row][part] = Simd::accumulate(sums[row][part], rows[part], word);
      }
    }
  }

  template <bool mutual>
  [[gnu::always_inline]] static bool compare(Strip<Word, Real>& strip, std::size_t first, const Sums& sums) {
    std::uint64_t any = 0;
#pragma GCC unroll 6
    for (std::size_t row = 0; row < strip_queries; ++row) {
      std::uint64_t survivors = 0;
#pragma GCC unroll 4
      for (std::size_t part = 0; part < Simd::vectors; ++part) {
        const std::size_t col = first + part * Simd::lanes;
        const auto upper =
            Simd::to_reals(sums[row][part]) * Simd::load(strip.base_scale + col) * Simd::broadcast(strip.scale + row);
        Simd::store(strip.upper[row] + part * Simd::lanes, upper);
        std::uint64_t bits =
            Simd::at_least(upper - Simd::load(strip.base_bias + col), Simd::broadcast(strip.need + row));
        if constexpr (mutual)
          bits |= Simd::at_least(upper - Simd::broadcast(strip.bias + row), Simd::load(strip.base_need + col));
        survivors |= bits << part * Simd::lanes;
      }
      any |= strip.survivors[row] = survivors;
    }
    if (any == 0) return false;
    strip.rows = 0;
#pragma GCC unroll 6
    for (std::size_t row = 0; row < strip_queries; ++row) strip.rows |= (strip.survivors[row] != 0 ? 1U : 0U) << row;
    return true;
  }
};

}  // namespace bsp::kernels::search
