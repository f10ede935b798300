#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include <bsp/io/matrix.hpp>

namespace bsp::io {

/// Builds a matrix file from blocks that come in any order. Each goes straight to its final offset.
/// The file appears only at `publish`; a writer that is destroyed before then leaves nothing.
class MatrixWriter {
 public:
  /// The extension names the format. Throws InputError if `path` cannot be written or its disk lacks the room.
  MatrixWriter(const std::filesystem::path& path, Shape shape);
  ~MatrixWriter();

  /// Writes the row-major `values` of `block`. Threads may call it at once.
  /// Throws std::logic_error if the block leaves the matrix, disagrees with `values`, or overlaps an earlier one.
  void write(Block block, std::span<const double> values);

  /// The parts that are still to be written.
  [[nodiscard]] std::vector<Block> missing() const;

  /// Maps the finished matrix, published or not. Throws std::logic_error if a part is missing.
  [[nodiscard]] Matrix read() const;

  /// Syncs the file and renames it into place. Throws std::logic_error if a part is missing.
  void publish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace bsp::io
