#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <bsp/core/matrix_ref.hpp>

namespace bsp::io {

/// Memory that is also a file without a name, so that a program can lend it to a job. See JobRequest::lent_matrices.
///
/// Copies share the memory, which is freed once they and every job that maps it have gone.
class MemoryFile {
 public:
  /// Takes `size` bytes of zeros, in huge pages where the system has them. Throws std::system_error if it cannot.
  explicit MemoryFile(std::size_t size, int threads = 1);
  /// Holds the entries of `values` in row-major order and in their own type, with no gaps.
  explicit MemoryFile(const ConstMatrixRef& values, int threads = 1);

  /// Returns the open file, which this object owns.
  [[nodiscard]] int descriptor() const;
  /// Returns the memory, which may be read and written.
  [[nodiscard]] std::span<std::byte> bytes() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace bsp::io
