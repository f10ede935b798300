#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <bsp/core/element_type.hpp>

namespace bsp {

/// Refers to a matrix in memory that someone else owns. Its element type is a run-time value.
///
/// Use it as MatrixRef or ConstMatrixRef. Copying one copies no entries.
template <class Void>
struct BasicMatrixRef {
  /// The address of the first entry.
  Void* data = nullptr;
  /// The type of the entries.
  ElementType type = ElementType::f64;
  /// The number of rows, as the user of the reference sees them, which is after any transposition.
  std::size_t rows = 0;
  /// The number of columns, likewise.
  std::size_t cols = 0;
  /// The entries from the start of one row to the start of the next, or of one column if `by_columns` is set.
  std::size_t stride = 0;
  /// The entries of a column lie next to each other, as in Fortran or in the transpose of a row-major matrix.
  bool by_columns = false;
  /// The entries are big-endian. Only a matrix that is read may have this set.
  bool big_endian = false;
  /// The entries lie in the memory of a kernels::Device, where the host may be unable to read them.
  bool on_device = false;

  /// Refers to a matrix of no rows and no columns.
  BasicMatrixRef() = default;

  /// Refers to row-major entries whose rows are `row_stride` entries apart, or have no gaps if that is zero.
  BasicMatrixRef(Void* values, ElementType stored, std::size_t row_count, std::size_t col_count,
                 std::size_t row_stride = 0)
      : data(values), type(stored), rows(row_count), cols(col_count), stride(row_stride != 0 ? row_stride : cols) {}

  /// The same, with the element type taken from the pointer.
  template <class T>
    requires Element<std::remove_const_t<T>> && std::is_convertible_v<T*, Void*>
  BasicMatrixRef(T* values, std::size_t row_count, std::size_t col_count, std::size_t row_stride = 0)
      : BasicMatrixRef(values, element_type_of<std::remove_const_t<T>>, row_count, col_count, row_stride) {}

  /// Refers to the entries of a kernels::MatrixView or an io::BlockView, which must outlive the reference.
  template <class View>
    requires std::is_constructible_v<BasicMatrixRef, decltype(View::data), std::size_t, std::size_t>
  BasicMatrixRef(const View& view) : BasicMatrixRef(view.data, view.rows, view.cols, view.stride) {}

  /// A MatrixRef converts to a ConstMatrixRef.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicMatrixRef(const BasicMatrixRef<Other>& other)
      : BasicMatrixRef(other.data, other.type, other.rows, other.cols, other.stride) {
    by_columns = other.by_columns;
    big_endian = other.big_endian;
    on_device = other.on_device;
  }

  /// Returns the address of one entry. The indices are not checked.
  [[nodiscard]] Void* address(std::size_t row, std::size_t col) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return static_cast<Byte*>(data) + (by_columns ? col * stride + row : row * stride + col) * size_of(type);
  }

  /// Returns the `row_count` x `col_count` entries whose first is at (`row`, `col`). The indices are not checked.
  [[nodiscard]] BasicMatrixRef part(std::size_t row, std::size_t col, std::size_t row_count,
                                    std::size_t col_count) const {
    BasicMatrixRef inner = *this;
    if (row_count != 0 && col_count != 0) inner.data = address(row, col);
    inner.rows = row_count;
    inner.cols = col_count;
    return inner;
  }

  /// Returns the transpose, which refers to the same memory.
  [[nodiscard]] BasicMatrixRef transposed() const {
    BasicMatrixRef turned = *this;
    std::swap(turned.rows, turned.cols);
    turned.by_columns = !by_columns;
    return turned;
  }

  /// Returns true if each row is an ordinary, aligned C++ array of `wanted`.
  [[nodiscard]] bool has_rows_of(ElementType wanted) const {
    return type == wanted && !by_columns && !big_endian && reinterpret_cast<std::uintptr_t>(data) % size_of(type) == 0;
  }
};

/// Refers to entries that may be written.
using MatrixRef = BasicMatrixRef<void>;
/// Refers to entries that are only read.
using ConstMatrixRef = BasicMatrixRef<const void>;

}  // namespace bsp
