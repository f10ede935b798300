/// \file
/// What the checks of a product have found.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>

namespace bsp::linalg {

/// The outcome of one kind of check.
struct Tally {
  /// The comparisons that were made.
  std::uint64_t checked = 0;
  /// Those that NaN or infinity left without a finite bound.
  std::uint64_t unchecked = 0;
  /// Those that failed.
  std::uint64_t wrong = 0;
  /// Any one entry that is off by more than this would have been seen.
  double sensitivity = 0;
  /// Describes the first that failed.
  std::string first_error;

  /// Adds the outcome of more checks of this kind.
  Tally& operator+=(const Tally& other) {
    checked += other.checked;
    unchecked += other.unchecked;
    wrong += other.wrong;
    sensitivity = std::max(sensitivity, other.sensitivity);
    if (first_error.empty()) first_error = other.first_error;
    return *this;
  }
  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(checked, unchecked, wrong, sensitivity, first_error); }
};

/// The outcome of all checks of a product.
struct Findings {
  /// The comparisons of C x with A (B x), one for each row of each tile.
  Tally rows;
  /// The entries that were computed again.
  Tally entries;
  /// The rows that were added up from partial products.
  Tally sums;

  /// Adds the outcome of more checks.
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
  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(rows, entries, sums); }
};

}  // namespace bsp::linalg
