// Centred rows in the form that a screen reads.
//
// In integers, a row is s (a + e): a scale, whole numbers, and a residual. By Cauchy and Schwarz, its product with the
// row t (b + f) is at most s t (a . b + |e| |b + f| + |a| |f|). The last two terms are the margin. They are in the same
// units as a . b, so the screen starts its sum from them, with the largest |b + f| and |f| of the block.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/cpu/workspace.hpp"
#include "kernels/search/frame.hpp"

namespace bsp::kernels::search {

/// The forms of the screen, from the fastest to the most precise.
enum class Tier : std::uint8_t { int8, int16, doubles };

/// The length of a row and of its residual in whole units, and the sum of the whole numbers in each half.
struct WholeSizes {
  float length = 0;
  float residual = 0;
  std::array<std::int32_t, 2> totals{};
};

template <class Word, class Real>
struct PackedRows {
  /// It points into memory that whoever had the rows packed has supplied.
  Word* data = nullptr;
  std::vector<Real> scales;
  std::vector<Real> biases;
  std::vector<WholeSizes> sizes;
  /// The largest of the sizes, in a block of the base.
  WholeSizes largest;
};

/// Packs rows for one tier, and says what a screen must start from and reach for them.
template <Tier tier>
class RowPacker {
 public:
  static constexpr bool is_integer = tier != Tier::doubles;
  using Word = std::conditional_t<is_integer, std::int32_t, double>;
  using Real = std::conditional_t<is_integer, float, double>;
  using Packed = PackedRows<Word, Real>;

  static std::size_t words_for(std::size_t width) {
    return parts_of(width, tier == Tier::int8 ? 4 : (tier == Tier::int16 ? 2 : 1));
  }
  static std::size_t bytes_for(std::size_t width) {
    return words_for(width) * sizeof(Word) + 2 * sizeof(Real) + sizeof(WholeSizes);
  }

  /// Sets what later rows are packed for. `frame` must outlive their use.
  void prepare(const Frame& frame, bool has_narrow_sums) {
    const std::size_t width = frame.centre().size();
    frame_ = &frame;
    unit_ = is_integer ? frame.scale() : 1;
    words_ = words_for(width);
    has_narrow_sums_ = tier == Tier::int8 && has_narrow_sums;
    largest_residual_ = static_cast<float>(std::sqrt(static_cast<double>(width)) / 2);
    // By Cauchy and Schwarz, the sum of a half with its share of the margin then stays within 181^2, which is 32761.
    inverse_half_length_ = 1 / (181 - std::sqrt(static_cast<double>(width) / 2 + 1));
    group_rows_ = std::clamp<std::size_t>(2048 / width, 1, most_group_rows);
    centred_ = Dense(is_integer ? group_rows_ : 0, round_up(width, rounded_together));
    rounded_.resize(is_integer ? centred_.cols : 0);
  }

  [[nodiscard]] std::size_t words() const { return words_; }

  /// Packs `count` rows from number `first` on, one after another, into `memory`. Zeros fill the last strip.
  void pack_queries(const LoadedRows& rows, std::size_t first, std::size_t count, cpu::Workspace& memory, Packed& to) {
    make_room(count, strip_queries, memory, to);
    for (std::size_t row = 0; row < count; row += group_rows_)
      pack_group(rows, first + row, std::min(group_rows_, count - row), to.data + row * words_, to, row);
  }

  /// Packs all of `rows` into panels in `memory`.
  void pack_base(const LoadedRows& rows, std::size_t panel_rows, cpu::Workspace& memory, Packed& to) {
    const std::size_t count = rows.values().rows;
    const std::size_t words = words_;
    make_room(count, panel_rows, memory, to);
    std::vector<Word> lines(group_rows_ * words);
    to.largest = {};
    for (std::size_t row = 0; row < count; ++row) {
      if (row % group_rows_ == 0)
        pack_group(rows, rows.first() + row, std::min(group_rows_, count - row), lines.data(), to, row);
      const Word* const line = &lines[row % group_rows_ * words];
      Word* const column = to.data + row / panel_rows * panel_rows * words + row % panel_rows;
      for (std::size_t word = 0; word < words; ++word) {
        column[word * panel_rows] = line[word];
        if constexpr (tier == Tier::int8) column[word * panel_rows] ^= static_cast<Word>(0x80808080);
      }
      to.largest = {std::max(to.largest.length, to.sizes[row].length),
                    std::max(to.largest.residual, to.sizes[row].residual)};
    }
  }

  /// Returns what the sums of a query with the rows of a block start from. The small factor and the constant cover all
  /// rounding to floats.
  [[nodiscard]] Word start(const WholeSizes& query, const WholeSizes& block) const {
    if constexpr (!is_integer) return 0;
    const float whole = query.length + query.residual;
    const float margin = query.residual * block.length + whole * block.residual;
    const auto total =
        static_cast<std::int32_t>(margin + 0x1p-19F * (margin + whole * (block.length + block.residual)) + 2);
    if (!has_narrow_sums_) return total - 128 * (query.totals[0] + query.totals[1]);
    const auto half = [&](std::size_t which) {
      return static_cast<std::uint32_t>((total + 1) / 2 - 128 * query.totals[which]) & 0xffff;
    };
    return static_cast<std::int32_t>(half(0) | half(1) << 16);
  }

  /// Returns the least that a product with a row of this bias, less the other row's bias, must be to matter to a list
  /// whose limit is `limit`.
  [[nodiscard]] Real need(Real bias, double limit) const {
    return rounded_down<Real>(bias - frame_->levels().of(limit) * unit_ * unit_);
  }

 private:
  using Entry = std::conditional_t<tier == Tier::int8, std::int8_t, std::int16_t>;

  static constexpr std::size_t most_group_rows = 12;
  /// With no smaller scale than this, no product in the screen underflows a float.
  static constexpr double least_scale = 0x1p-50;
  /// Two products of such entries, with 128 added to one factor of each, do not saturate 16 bits.
  static constexpr double largest_narrow_entry = 79;

  void make_room(std::size_t count, std::size_t group, cpu::Workspace& memory, Packed& to) const {
    const std::size_t padded = round_up(count, group);
    to.data = memory.reserve<Word>(padded * words_);
    std::fill(to.data + count / group * group * words_, to.data + padded * words_, Word{});
    to.scales.assign(padded, 0);
    to.biases.assign(padded, 0);
    to.sizes.assign(padded, {});
  }

  /// Packs `count` rows from `number` on into `out`, and describes them in `to` from place `first` on. Each step is
  /// taken for all of them before the next, so that the processor need not wait for one row's roots and quotients.
  void pack_group(const LoadedRows& rows, std::size_t number, std::size_t count, Word* out, Packed& to,
                  std::size_t first) {
    if constexpr (is_integer) {
      std::array<CentredSums, most_group_rows> sums{};
      std::array<double, most_group_rows> inverses{};
      for (std::size_t row = 0; row < count; ++row)
        sums[row] = rows.subtract(number + row, frame_->centre(), centred_.row(row).data());
      for (std::size_t row = 0; row < count; ++row)
        inverses[row] = choose_scale(rows.routines(), centred_.row(row), sums[row], to, first + row);
      for (std::size_t row = 0; row < count; ++row)
        round_row(rows.routines(), centred_.row(row), unit_ * inverses[row], to.sizes[first + row], out + row * words_);
    } else {
      for (std::size_t row = 0; row < count; ++row) {
        to.scales[first + row] = 1;
        to.biases[first + row] =
            frame_->levels().bias(rows.subtract(number + row, frame_->centre(), out + row * words_));
      }
    }
  }

  /// Sets the bias, the scale and the length of a row, and returns the inverse of the scale. That is zero for a row
  /// that floats cannot describe.
  double choose_scale(const RowRoutines& routines, std::span<const double> centred, CentredSums sums, Packed& to,
                      std::size_t row) const {
    const double length = std::sqrt(sums.squares) * unit_;
    const double bias = frame_->levels().bias(sums) * unit_ * unit_;
    to.biases[row] = rounded_down<Real>(suits_floats(length, bias) ? bias : -HUGE_VAL);
    if (!suits_floats(length, bias)) return 0;
    const double scale = std::max(least_scale, least_fitting_scale(routines, centred, length));
    const double inverse = 1 / scale;
    to.scales[row] = static_cast<Real>(scale);
    to.sizes[row].length = static_cast<float>(length * inverse);
    return inverse;
  }

  /// Returns the least scale at which a centred row of this `length` fits the screen. In int16 the whole length becomes
  /// the largest entry that the type has, so that no sum can overflow 32 bits.
  [[nodiscard]] double least_fitting_scale(const RowRoutines& routines, std::span<const double> centred,
                                           double length) const {
    if constexpr (tier == Tier::int16) return length * (1.0 / INT16_MAX);
    const Extents extents = routines.measure(centred.data(), centred.size());
    if (!has_narrow_sums_) return unit_ * extents.largest_magnitude * (1.0 / INT8_MAX);
    return unit_ * std::max(extents.largest_magnitude * (1 / largest_narrow_entry),
                            std::sqrt(extents.half_squares) * inverse_half_length_);
  }

  void round_row(const RowRoutines& routines, std::span<const double> centred, double factor, WholeSizes& sizes,
                 Word* out) {
    const bool fits = centred.size() * sizeof(Entry) == words_ * sizeof(Word);
    Entry* const rounded = fits ? reinterpret_cast<Entry*>(out) : rounded_.data();
    if constexpr (tier == Tier::int16) {
      routines.round_to_int16(centred.data(), factor, rounded, centred.size());
      sizes.residual = largest_residual_;
    } else {
      const RoundedSums sums = routines.round_to_int8(centred.data(), factor, rounded, centred.size());
      sizes = {sizes.length,
               std::sqrt(static_cast<float>(sums.squared_residual)),
               {sums.half_totals[0], sums.half_totals[1]}};
    }
    if (!fits) std::memcpy(out, rounded, words_ * sizeof(Word));
  }

  const Frame* frame_ = nullptr;
  /// What lengths are multiplied by.
  double unit_ = 1;
  std::size_t words_ = 0;
  bool has_narrow_sums_ = false;
  float largest_residual_ = 0;
  double inverse_half_length_ = 0;
  /// The rows that are on their way.
  std::size_t group_rows_ = 1;
  Dense centred_;
  std::vector<Entry> rounded_;
};

}  // namespace bsp::kernels::search
