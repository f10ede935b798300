#pragma once

#include <cstddef>
#include <cstdint>

#include <bsp/core/element_type.hpp>
#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Says where the entries of a matrix lie in a file that does not describe them, such as one behind a NumPy memmap.
struct Window {
  /// The byte of the file at which the first entry starts.
  std::uint64_t offset = 0;
  /// The numbers of rows and of columns.
  Shape shape;
  /// The type of the entries.
  ElementType type = ElementType::f64;
  /// The entries from the start of one row to the start of the next, or of one column if `by_columns` is set. Zero
  /// means that there are no gaps.
  std::size_t stride = 0;
  /// The entries of a column lie next to each other.
  bool by_columns = false;
  /// The entries are big-endian.
  bool big_endian = false;
  /// The one column is an array of one dimension.
  bool one_dimensional = false;
};

}  // namespace bsp::io
