#pragma once

#include <algorithm>
#include <cstddef>

namespace bsp::io {

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] constexpr std::size_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return begin == end; }
  friend constexpr bool operator==(Range, Range) = default;
};

struct Shape {
  std::size_t rows = 0;
  std::size_t cols = 0;

  friend constexpr bool operator==(Shape, Shape) = default;
};

/// A rectangle of a matrix.
struct Block {
  Range rows;
  Range cols;

  [[nodiscard]] constexpr std::size_t size() const { return rows.size() * cols.size(); }
  friend constexpr bool operator==(Block, Block) = default;
};

/// The indices that lie in both.
constexpr Range intersection(Range left, Range right) {
  const std::size_t begin = std::max(left.begin, right.begin);
  return {begin, std::max(begin, std::min(left.end, right.end))};
}

constexpr Block intersection(Block left, Block right) {
  return {intersection(left.rows, right.rows), intersection(left.cols, right.cols)};
}

/// Part `index` of `total` items cut into `parts` contiguous runs whose sizes differ by one at most.
constexpr Range split(std::size_t total, std::size_t parts, std::size_t index) {
  const auto start = [&](std::size_t part) { return part * (total / parts) + std::min(part, total % parts); };
  return {start(index), start(index + 1)};
}

}  // namespace bsp::io
