#pragma once

#include <algorithm>
#include <cstddef>

namespace bsp::io {

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  /// The first index.
  std::size_t begin = 0;
  /// The index after the last. It must not be below `begin`.
  std::size_t end = 0;

  /// Returns the number of indices.
  [[nodiscard]] constexpr std::size_t size() const { return end - begin; }
  /// Returns true if there are no indices.
  [[nodiscard]] constexpr bool empty() const { return begin == end; }
  /// Compares both ends.
  friend constexpr bool operator==(Range, Range) = default;
};

/// The size of a matrix.
struct Shape {
  /// The number of rows.
  std::size_t rows = 0;
  /// The number of columns.
  std::size_t cols = 0;

  /// Compares both sizes.
  friend constexpr bool operator==(Shape, Shape) = default;
};

/// A rectangle of a matrix.
struct Block {
  /// Its rows.
  Range rows;
  /// Its columns.
  Range cols;

  /// Returns the number of entries.
  [[nodiscard]] constexpr std::size_t size() const { return rows.size() * cols.size(); }
  /// Compares both ranges.
  friend constexpr bool operator==(Block, Block) = default;
};

/// Returns the indices that lie in both ranges. The result is empty if they do not overlap.
constexpr Range intersection(Range left, Range right) {
  const std::size_t begin = std::max(left.begin, right.begin);
  return {begin, std::max(begin, std::min(left.end, right.end))};
}

/// Returns the entries that lie in both blocks. The result has size 0 if they do not overlap.
constexpr Block intersection(Block left, Block right) {
  return {intersection(left.rows, right.rows), intersection(left.cols, right.cols)};
}

/// Cuts `total` items into `parts` contiguous runs whose sizes differ by one at most, and returns run `index`.
constexpr Range split(std::size_t total, std::size_t parts, std::size_t index) {
  const auto start = [&](std::size_t part) { return part * (total / parts) + std::min(part, total % parts); };
  return {start(index), start(index + 1)};
}

}  // namespace bsp::io
