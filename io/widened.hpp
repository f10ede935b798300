#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "io/format.hpp"
#include "io/shared_chunks.hpp"

namespace bsp::io {

/// Serves a matrix in types other than the one that its file stores. Threads may share it.
///
/// Rows that are wanted as lasting doubles are converted, a chunk at a time, into a file that processes may share.
class Widened {
 public:
  /// `open_file` is called when doubles are first needed. It returns a writable file that is empty, or that holds
  /// another process's work on the same matrix.
  Widened(std::shared_ptr<const MatrixStorage> storage, ReadOptions options, std::function<File()> open_file);

  /// Converts the rows that are not yet converted, and returns the start of the whole matrix.
  /// Throws InputError if the file has no room for them.
  const double* doubles(Range rows);

  /// Converts `block` into `to`. Throws InputError if an entry does not fit, and notes the first rounded integer.
  void convert_block(Block block, const MatrixRef& to);

 private:
  const SharedChunks& chunks();
  void convert_chunk(std::size_t chunk);

  std::shared_ptr<const MatrixStorage> storage_;
  ConstMatrixRef entries_;
  ReadOptions options_;
  std::function<File()> open_file_;
  std::size_t chunk_rows_;
  std::size_t value_bytes_;
  std::atomic<bool> has_noted_ = false;

  std::mutex mapping_mutex_;
  std::atomic<bool> is_mapped_ = false;
  std::unique_ptr<SharedChunks> chunks_;
};

}  // namespace bsp::io
