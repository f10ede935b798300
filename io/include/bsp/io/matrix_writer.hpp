#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include <bsp/io/matrix.hpp>

namespace bsp::io {

/// Builds a matrix file from blocks that come in any order.
///
/// Each block goes straight to its place in the file, or to a scratch file if the format has no fixed offsets. The file
/// appears only at publish(), so a writer that is destroyed earlier leaves nothing. A call that meets a disk error
/// throws std::system_error. After that, or after a value that does not fit, the file can no longer be completed.
class MatrixWriter {
 public:
  /// Begins a file of doubles in the format that the extension names. Throws InputError if `path` cannot be written or
  /// its disk lacks the room.
  MatrixWriter(const std::filesystem::path& path, Shape shape, const WriteOptions& options = {});
  /// The same for a file that stores another type than f64.
  MatrixWriter(const std::filesystem::path& path, MatrixSpec spec, const WriteOptions& options = {});
  ~MatrixWriter();

  /// Writes the row-major `values` of `block`. Threads may call it at once.
  /// Throws std::logic_error if the block leaves the matrix, disagrees with `values`, or overlaps an earlier one.
  /// Throws InputError if the file has another type, and a value does not fit it.
  void write(Block block, std::span<const double> values);
  /// The same for values of any type and layout.
  void write(Block block, const ConstMatrixRef& values);

  /// Returns the offset of the first entry in the file. A block of whole rows is written fastest if its address and
  /// its offset in the file leave the same remainder when divided by 4096.
  [[nodiscard]] std::uint64_t data_offset() const;

  /// Internal. Lets later blocks replace those written so far, as when work is done a second time.
  void allow_rewriting();

  /// Returns the parts of the matrix that have not been written yet.
  [[nodiscard]] std::vector<Block> missing() const;

  /// Maps the finished matrix, published or not. Throws std::logic_error if a part is missing.
  [[nodiscard]] Matrix read() const;

  // Each of these three steps takes the ones before it if they have not been taken.

  /// Completes the file, after which nothing more can be written. Throws std::logic_error if a part is missing.
  void finish();
  /// Calls finish() if that has not been done, and blocks until the file is on disk. Only the rename is then left.
  void sync();
  /// Calls sync() if that has not been done, and renames the file into place.
  void publish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace bsp::io
