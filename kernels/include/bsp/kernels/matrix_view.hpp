#pragma once

#include <cstddef>

namespace bsp::kernels {

/// A rectangle of a matrix.
struct Tile {
  std::size_t row = 0;
  std::size_t col = 0;
  std::size_t rows = 0;
  std::size_t cols = 0;

  [[nodiscard]] constexpr std::size_t size() const { return rows * cols; }
  friend constexpr bool operator==(const Tile&, const Tile&) = default;
};

/// Row-major values that someone else owns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
  /// The values from the start of one row to the start of the next.
  std::size_t stride = cols;

  [[nodiscard]] constexpr T* row(std::size_t index) const { return data + index * stride; }
  [[nodiscard]] constexpr MatrixView part(const Tile& tile) const {
    return {row(tile.row) + tile.col, tile.rows, tile.cols, stride};
  }
  [[nodiscard]] constexpr MatrixView<const T> readable() const { return {data, rows, cols, stride}; }
};

}  // namespace bsp::kernels
