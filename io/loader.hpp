#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "io/format.hpp"

namespace bsp::io {

/// An input that is ready for use.
struct Loaded {
  /// The user's file, or a nameless copy of it, or the bare row-major entries that were decoded from it. It is null for
  /// a matrix that is decoded on demand.
  SharedFile file;
  /// Set in the last case.
  std::optional<MatrixSpec> decoded{};
  /// The matrix is the transpose of the one that `file` holds.
  bool transposed = false;
  /// Set if the file does not describe its matrix.
  std::optional<Window> window{};
  /// The file calls its one column an array of one dimension.
  bool one_dimensional = false;
  /// The entries as the file has them, unless `decoded` or `window` describes them.
  std::shared_ptr<const MatrixStorage> stored{};
  /// For a matrix that is decoded on demand: the file that takes its entries.
  std::shared_ptr<const File> chunks{};

  [[nodiscard]] std::shared_ptr<const MatrixStorage> storage() const;
  /// Returns the matrix. If its rows are wanted as doubles and are not stored so, they go to the file that
  /// `open_widened` returns. See Widened for what that file must be.
  [[nodiscard]] Matrix matrix(const ReadOptions& options, std::function<File()> open_widened) const;
};

/// Turns a user's files into bytes that can be mapped, within one budget of memory. Every call throws InputError.
///
/// A URL is looked up once, so all that one loader returns for it is of one version.
class Loader {
 public:
  explicit Loader(ReadOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const ReadOptions& options() const { return options_; }
  /// The memory that what it has returned still takes.
  [[nodiscard]] std::uint64_t bytes_held();
  [[nodiscard]] std::uint64_t bytes_free() { return options_.memory - bytes_held(); }

  /// Finds the files that `path` stands for. Nothing is read yet.
  SharedFileSet find(const std::filesystem::path& path);
  SharedFileSet files_of(Listing listing);

  /// One file, read in the chosen mode and unpacked if it is gzipped.
  SharedFile open(const FileSet& input, const std::filesystem::path& file);
  SharedFile open(const std::filesystem::path& path);
  /// The same for a file of records or lines. A sparse matrix in a binary format becomes Matrix Market text.
  SharedFile open_for_records(const FileSet& input, const std::filesystem::path& file);

  /// A file or a directory, with its shape known and nothing decoded yet.
  std::unique_ptr<MatrixSource> open_matrix(const SharedFileSet& input);

  /// A matrix that has chunks is decoded on demand, unless the options ask for inputs in memory.
  Loaded load_matrix(const SharedFileSet& input, bool transpose = false);

  /// Returns the matrix, for use in this process alone.
  Matrix matrix_of(const Loaded& loaded);

  /// Returns an empty file for the doubles of a matrix of that shape. It is in memory if they would fit beside all
  /// else that this loader has returned, and otherwise in the scratch directory.
  File file_for_widening(Shape shape);

  /// The bare entries in the source's element type: in memory if they fit, and otherwise in a scratch file.
  SharedFile decode(const MatrixSource& source, const std::filesystem::path& name);

 private:
  std::unique_ptr<MatrixSource> open_parts(const FileSet& input);
  SharedFile read_whole(const File& source, const std::filesystem::path& name);
  SharedFile keep_in_memory(File copy, const std::filesystem::path& name);
  [[nodiscard]] bool has_room_for(std::uint64_t bytes) {
    return bytes + reserved_bytes_ + bytes_held() <= options_.memory;
  }
  SharedFile unpack(const MappedFile& gzipped);
  [[noreturn]] void refuse_to_copy(const std::filesystem::path& path, const std::string& need);

  [[nodiscard]] bool reserve_for_widening(Shape shape);

  ReadOptions options_;
  /// Memory that is promised to matrices in case they are widened. Most never are, so bytes_held() leaves it out.
  std::uint64_t reserved_bytes_ = 0;
  /// What holds memory, and how much.
  std::vector<std::pair<std::weak_ptr<const void>, std::uint64_t>> in_memory_;
  std::map<std::string, SharedFileSet> urls_;
};

}  // namespace bsp::io
