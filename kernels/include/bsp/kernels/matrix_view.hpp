#pragma once

#include <cstddef>

namespace bsp::kernels {

/// A rectangle of a matrix.
struct Tile {
  /// Its first row.
  std::size_t row = 0;
  /// Its first column.
  std::size_t col = 0;
  /// The number of its rows.
  std::size_t rows = 0;
  /// The number of its columns.
  std::size_t cols = 0;

  /// Returns the number of entries.
  [[nodiscard]] constexpr std::size_t size() const { return rows * cols; }
  /// Compares the positions and the sizes.
  friend constexpr bool operator==(const Tile&, const Tile&) = default;
};

/// Refers to row-major values that someone else owns.
template <class T>
struct MatrixView {
  /// The address of the first value.
  T* data = nullptr;
  /// The number of rows.
  std::size_t rows = 0;
  /// The number of columns.
  std::size_t cols = 0;
  /// The values from the start of one row to the start of the next.
  std::size_t stride = cols;

  /// Returns the address of a row. The index is not checked.
  [[nodiscard]] constexpr T* row(std::size_t index) const { return data + index * stride; }
  /// Returns a view of one tile. The tile is not checked against the shape.
  [[nodiscard]] constexpr MatrixView part(const Tile& tile) const {
    return {row(tile.row) + tile.col, tile.rows, tile.cols, stride};
  }
  /// Returns a view through which the values cannot be changed.
  [[nodiscard]] constexpr MatrixView<const T> readable() const { return {data, rows, cols, stride}; }
};

}  // namespace bsp::kernels
