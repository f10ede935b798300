// How arrays cross the border without a copy. The module never imports NumPy, which a peer may not need.
#pragma once

#include <memory>
#include <span>

#include <bsp/io/matrix.hpp>
#include <bsp/io/window.hpp>

#include "bindings.hpp"

namespace python {

/// Bytes that Python sees through the buffer protocol, and whatever keeps them alive.
struct Memory {
  std::shared_ptr<const void> owner;
  std::span<const std::byte> bytes;
  bool is_writable = false;
  /// It is all of an io::MemoryFile.
  bool is_file = false;
};

/// The bytes of a Python object that lie in one run. It must be made and destroyed under the GIL.
class BorrowedBytes {
 public:
  explicit BorrowedBytes(nb::handle object, int flags = PyBUF_SIMPLE) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;
  ~BorrowedBytes() { PyBuffer_Release(&view_); }

  template <class T = std::byte>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(view_.buf), static_cast<std::size_t>(view_.len) / sizeof(T)};
  }

 private:
  Py_buffer view_{};
};

/// Returns the entries of a NumPy array. Python describes one as a window whose offset is an address.
bsp::MatrixRef entries_at(const bsp::io::Window& window);

/// Returns the memory and the window from which Python makes a read-only array of `entries`, which lie in `matrix`.
std::pair<Memory, bsp::io::Window> exported(const bsp::io::Matrix& matrix, const bsp::ConstMatrixRef& entries);

}  // namespace python
