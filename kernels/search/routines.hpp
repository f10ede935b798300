// The routines of a search that are compiled once for each instruction set.
//
// As in kernels/cpu/micro_kernels.hpp, the structs have no member functions that those files could share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bsp::kernels::search {

/// The queries that one call of a screen holds in registers.
inline constexpr std::size_t strip_queries = 6;
inline constexpr std::size_t widest_panel = 64;

struct CentredSums {
  double squares;
  /// The inner product with the centre.
  double along_centre;
};

/// Rows are rounded this many entries at a time, so zeros must fill them up to a multiple of it.
inline constexpr std::size_t rounded_together = 16;

// A word of four bytes has two halves, and a half of a row is the entries that lie in that half of every word.

struct Extents {
  double largest_magnitude;
  /// The larger sum of squares of the two halves.
  double half_squares;
};

struct RoundedSums {
  double squared_residual;
  std::int32_t half_totals[2];
};

/// An array of routines is indexed by whether a row holds doubles, and not floats.
struct RowRoutines {
  using PairSum = double (*)(const void* left, const void* right, std::size_t size);

  /// Both have the bits of sum_of_terms().
  PairSum squared_distance[2][2];
  PairSum product[2][2];
  /// It has the bits of a row's product with itself.
  double (*squares[2])(const void* row, std::size_t size);
  /// Sets out = row * factor - centre.
  CentredSums (*centre[2])(const void* row, double factor, const double* centre, double* out, std::size_t size);
  /// Adds row * factor to `sums`.
  void (*add[2])(const void* row, double factor, double* sums, std::size_t size);
  /// The rest are null where there is no screen in integers. The last two round row * factor to the nearest integers,
  /// which must fit.
  Extents (*measure)(const double* row, std::size_t size);
  void (*round_to_int16)(const double* row, double factor, std::int16_t* out, std::size_t size);
  RoundedSums (*round_to_int8)(const double* row, double factor, std::int8_t* out, std::size_t size);
};

/// One strip of queries against the panels of a block of the base. A `Word` is one double, or four bytes of integers.
///
/// For query i and base row j, the screen computes `upper`, which is no less than their inner product:
///
///     upper = (start[i] + the sum over the words) * base_scale[j] * scale[i]
///
/// The pair survives if upper - base_bias[j] >= need[i], or if `mutual` is set and upper - bias[i] >= base_need[j].
template <class Word, class Real>
struct Strip {
  /// The rows of the strip, each of `words` words.
  const Word* queries;
  std::size_t words;
  Word start[strip_queries];
  Real scale[strip_queries];
  Real bias[strip_queries];
  Real need[strip_queries];

  /// Each panel holds the first word of all its rows, then the second, and so on.
  const Word* panels;
  std::size_t panel_count;
  const Real* base_scale;
  const Real* base_bias;
  const Real* base_need;
  bool mutual;

  /// The results for one panel. Bit j of survivors[i] stands for a pair, and bit i of `rows` says that there is one.
  unsigned rows;
  std::uint64_t survivors[strip_queries];
  alignas(64) Real upper[strip_queries][widest_panel];
};

template <class Word, class Real>
struct Screen {
  std::size_t panel_rows;
  /// Returns the first panel from `panel` on that has a survivor, or else `panel_count`. It is null if the instruction
  /// set has no such screen.
  std::size_t (*find)(Strip<Word, Real>& strip, std::size_t panel);
};

struct Screens {
  const char* name;
  /// The base's bytes are unsigned, and stand for 128 less than they hold.
  Screen<std::int32_t, float> int8;
  Screen<std::int32_t, float> int16;
  Screen<double, double> doubles;
  /// The screen in int8 sums each half of a word in 16 bits, which wrap around. Each half of `start` starts its own
  /// sum.
  bool has_narrow_sums;
};

extern const RowRoutines portable_rows;
extern const Screens portable_screens;
/// These exist on x86-64 only.
extern const RowRoutines avx2_rows;
extern const Screens avx2_screens;
extern const Screens avx512_vnni_screens;

}  // namespace bsp::kernels::search
