#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/format.hpp"

namespace bsp::io {

/// An input that is ready for use.
struct Loaded {
  /// The user's file, or a nameless copy of it, or the bare row-major entries that were decoded from it.
  SharedFile file;
  /// Set in the last case.
  std::optional<MatrixSpec> decoded{};
  /// The matrix is the transpose of the one that `file` holds.
  bool transposed = false;
  /// Set if the file does not describe its matrix.
  std::optional<Window> window{};
  /// The file calls its one column an array of one dimension.
  bool one_dimensional = false;

  /// Throws InputError if the file no longer holds a matrix that can be used in place.
  [[nodiscard]] std::shared_ptr<const MatrixStorage> storage() const;
  /// Returns the matrix. If its rows are wanted as doubles and are not stored so, they go to the file that
  /// `open_widened` returns. See Widened for what that file must be.
  [[nodiscard]] Matrix matrix(const ReadOptions& options, std::function<File()> open_widened) const;
};

/// Turns a user's files into bytes that can be mapped, within one budget of memory. Every call throws InputError.
class Loader {
 public:
  explicit Loader(ReadOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const ReadOptions& options() const { return options_; }
  /// The memory that what it has returned still takes.
  [[nodiscard]] std::uint64_t bytes_held();
  [[nodiscard]] std::uint64_t bytes_free() { return options_.memory - bytes_held(); }

  /// One file, read in the chosen mode and unpacked if it is gzipped.
  SharedFile open(const std::filesystem::path& path);

  /// A file or a directory of parts, with its shape known and nothing decoded yet.
  std::unique_ptr<MatrixSource> open_matrix(const std::filesystem::path& path);

  Loaded load_matrix(const std::filesystem::path& path, bool transpose = false);

  /// Returns the matrix, for use in this process alone.
  Matrix matrix_of(const Loaded& loaded);

  /// Returns an empty file for the doubles of a matrix of that shape. It is in memory if they would fit beside all
  /// else that this loader has returned, and otherwise in the scratch directory.
  File file_for_widening(Shape shape);

  /// The bare entries in the source's element type: in memory if they fit, and otherwise in a scratch file.
  SharedFile decode(const MatrixSource& source, const std::filesystem::path& name);

 private:
  std::unique_ptr<MatrixSource> open_parts(const std::filesystem::path& path);
  SharedFile read_whole(const File& source);
  SharedFile unpack(const MappedFile& gzipped);
  [[noreturn]] void refuse_to_copy(const std::filesystem::path& path, const std::string& need);

  [[nodiscard]] bool reserve_for_widening(Shape shape);

  ReadOptions options_;
  /// Memory that is promised to matrices in case they are widened. Most never are, so bytes_held() leaves it out.
  std::uint64_t reserved_bytes_ = 0;
  std::vector<std::weak_ptr<const MappedFile>> in_memory_;
};

}  // namespace bsp::io
