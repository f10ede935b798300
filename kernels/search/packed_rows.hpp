// Centred rows in the form that a screen reads.
//
// In integers, a row is s (a + e): a scale, whole numbers, and a residual. By Cauchy and Schwarz, its product with the
// row t (b + f) is at most s t (a . b + |e| |b + f| + |a| |f|). The last two terms are the margin. They are in the same
// units as a . b, so the screen starts its sum from them, with the largest |b + f| and |f| of the block.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/cpu/workspace.hpp"
#include "kernels/search/frame.hpp"

namespace bsp::kernels::search {

/// The forms of the screen, from the fastest to the most precise.
enum class Tier : std::uint8_t { int8, int16, doubles };

template <Tier tier>
class PackedRows {
 public:
  static constexpr bool is_integer = tier != Tier::doubles;
  using Word = std::conditional_t<is_integer, std::int32_t, double>;
  using Real = std::conditional_t<is_integer, float, double>;

  /// The length of a row and of its residual in whole units, and the sum of its whole numbers.
  struct Sizes {
    double length = 0;
    double residual = 0;
    std::int32_t total = 0;
  };

  static std::size_t words_for(std::size_t width) {
    return parts_of(width, tier == Tier::int8 ? 4 : (tier == Tier::int16 ? 2 : 1));
  }
  static std::size_t bytes_for(std::size_t width) {
    return words_for(width) * sizeof(Word) + 2 * sizeof(Real) + sizeof(Sizes);
  }

  /// Packs `count` rows from number `first` on, one after another, into `memory`. Zeros fill the last strip.
  void pack_queries(const LoadedRows& rows, std::size_t first, std::size_t count, const Frame& frame,
                    cpu::Workspace& memory) {
    begin(frame, count, strip_queries, memory);
    for (std::size_t row = 0; row < count; ++row) pack_row(rows, first + row, row, data_ + row * words_);
  }

  /// Packs all of `rows` into panels in `memory`.
  void pack_base(const LoadedRows& rows, std::size_t panel_rows, const Frame& frame, cpu::Workspace& memory) {
    begin(frame, rows.values().rows, panel_rows, memory);
    std::vector<Word> line(words_);
    largest_ = {};
    for (std::size_t row = 0; row < rows.values().rows; ++row) {
      pack_row(rows, rows.first() + row, row, line.data());
      if constexpr (tier == Tier::int8) {
        for (Word& word : line) word ^= static_cast<Word>(0x80808080);
      }
      Word* const column = data_ + row / panel_rows * panel_rows * words_ + row % panel_rows;
      for (std::size_t word = 0; word < line.size(); ++word) column[word * panel_rows] = line[word];
      largest_ = {std::max(largest_.length, sizes_[row].length), std::max(largest_.residual, sizes_[row].residual)};
    }
  }

  [[nodiscard]] const Word* data() const { return data_; }
  [[nodiscard]] std::size_t words() const { return words_; }
  [[nodiscard]] const std::vector<Real>& scales() const { return scales_; }
  [[nodiscard]] const std::vector<Real>& biases() const { return biases_; }

  /// Returns what the sums of a query with the rows of `base` start from. The small factor and the constant cover the
  /// rounding to floats.
  [[nodiscard]] Word start(std::size_t row, const PackedRows& base) const {
    if constexpr (!is_integer) return 0;
    const Sizes& own = sizes_[row];
    const Sizes& most = base.largest_;
    const double whole = own.length + own.residual;
    const double margin = own.residual * most.length + whole * most.residual;
    return static_cast<Word>(margin + 0x1p-20 * (margin + whole * (most.length + most.residual)) + 2) - 128 * own.total;
  }

  /// Returns the least that a product with this row, less the other row's bias, must be to matter to a list whose
  /// limit is `limit`.
  [[nodiscard]] Real need(std::size_t row, double limit) const {
    return rounded_down<Real>(biases_[row] - frame_->levels().of(limit) * unit_ * unit_);
  }

 private:
  /// With no smaller scale than this, no product in the screen underflows a float.
  static constexpr double least_scale = 0x1p-50;

  void begin(const Frame& frame, std::size_t count, std::size_t group, cpu::Workspace& memory) {
    const std::size_t padded = round_up(count, group);
    frame_ = &frame;
    unit_ = is_integer ? frame.scale() : 1;
    words_ = words_for(frame.centre().size());
    data_ = memory.reserve<Word>(padded * words_);
    std::fill(data_ + count / group * group * words_, data_ + padded * words_, Word{});
    scales_.assign(padded, 0);
    biases_.assign(padded, 0);
    sizes_.assign(padded, {});
    if constexpr (is_integer) {
      centred_.resize(frame.centre().size());
      rounded_.assign(words_ * sizeof(Word) / sizeof(Entry), 0);
    }
  }

  void pack_row(const LoadedRows& rows, std::size_t number, std::size_t row, Word* out) {
    if constexpr (is_integer) {
      const CentredSums sums = rows.subtract(number, frame_->centre(), centred_.data());
      const double length = std::sqrt(sums.squares) * unit_;
      const double bias = frame_->levels().bias(sums) * unit_ * unit_;
      const bool is_in_range = suits_floats(length, bias);
      biases_[row] = is_in_range ? rounded_down<Real>(bias) : -std::numeric_limits<Real>::infinity();
      if (is_in_range) round_row(rows.routines(), length, row);
      std::memcpy(out, rounded_.data(), words_ * sizeof(Word));
    } else {
      scales_[row] = 1;
      biases_[row] = frame_->levels().bias(rows.subtract(number, frame_->centre(), out));
    }
  }

  /// In int16 the whole row is scaled to the largest entry that the type has, so that no sum can overflow 32 bits.
  void round_row(const RowRoutines& routines, double length, std::size_t row) {
    const std::size_t width = centred_.size();
    const double extent = tier == Tier::int16 ? length : routines.largest_magnitude(centred_.data(), width) * unit_;
    const double scale = std::max(least_scale, extent * (1.0 / std::numeric_limits<Entry>::max()));
    const double inverse = 1 / scale;
    scales_[row] = static_cast<Real>(scale);
    if constexpr (tier == Tier::int16) {
      routines.round_to_int16(centred_.data(), unit_ * inverse, rounded_.data(), width);
      sizes_[row] = {length * inverse, std::sqrt(static_cast<double>(width)) / 2};
    } else {
      const RoundedSums sums = routines.round_to_int8(centred_.data(), unit_ * inverse, rounded_.data(), width);
      sizes_[row] = {length * inverse, std::sqrt(sums.squared_residual), sums.total};
    }
  }

  using Entry = std::conditional_t<tier == Tier::int8, std::int8_t, std::int16_t>;

  const Frame* frame_ = nullptr;
  /// What lengths are multiplied by.
  double unit_ = 1;
  std::size_t words_ = 0;
  Word* data_ = nullptr;
  std::vector<Real> scales_;
  std::vector<Real> biases_;
  std::vector<Sizes> sizes_;
  Sizes largest_;
  /// One row on its way.
  std::vector<double> centred_;
  std::vector<Entry> rounded_;
};

}  // namespace bsp::kernels::search
