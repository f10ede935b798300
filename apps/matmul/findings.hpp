// What the checks of C have found.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>

namespace matmul {

/// The outcome of one kind of check.
struct Tally {
  std::uint64_t checked = 0;
  /// NaN or infinity left these without a finite bound.
  std::uint64_t unchecked = 0;
  std::uint64_t wrong = 0;
  /// Any one entry that is off by more than this would have been seen.
  double sensitivity = 0;
  std::string first_error;

  Tally& operator+=(const Tally& other) {
    checked += other.checked;
    unchecked += other.unchecked;
    wrong += other.wrong;
    sensitivity = std::max(sensitivity, other.sensitivity);
    if (first_error.empty()) first_error = other.first_error;
    return *this;
  }
  auto fields() { return std::tie(checked, unchecked, wrong, sensitivity, first_error); }
};

struct Findings {
  /// Of C x against A (B x), one for each row of each tile.
  Tally rows;
  /// Of entries that were computed again.
  Tally entries;
  /// Of rows that were added up from partial products.
  Tally sums;

  Findings& operator+=(const Findings& other) {
    rows += other.rows;
    entries += other.entries;
    sums += other.sums;
    return *this;
  }

  /// Returns what was wrong, or "" if nothing was. An entry says more than the row that it is in.
  [[nodiscard]] const std::string& first_error() const {
    if (entries.wrong != 0) return entries.first_error;
    return rows.wrong != 0 ? rows.first_error : sums.first_error;
  }
  auto fields() { return std::tie(rows, entries, sums); }
};

}  // namespace matmul
