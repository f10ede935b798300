#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/format.hpp"

namespace bsp::io {

/// An input that is ready for use.
struct Loaded {
  /// The user's file, or a nameless copy of it, or the bare doubles that were decoded from it.
  SharedFile file;
  /// Set in the last case.
  std::optional<Shape> decoded{};

  [[nodiscard]] Matrix matrix() const;
};

/// Turns a user's files into bytes that can be mapped, within one budget of memory. Every call throws InputError.
class Loader {
 public:
  explicit Loader(ReadOptions options) : options_(std::move(options)) {}

  [[nodiscard]] const ReadOptions& options() const { return options_; }
  /// The memory that what it has returned still takes.
  [[nodiscard]] std::uint64_t bytes_held();

  /// One file, read in the chosen mode and unpacked if it is gzipped.
  SharedFile open(const std::filesystem::path& path);

  /// A file or a directory of parts, with its shape known and nothing decoded yet.
  std::unique_ptr<MatrixSource> open_matrix(const std::filesystem::path& path);

  Loaded load_matrix(const std::filesystem::path& path, bool transpose = false);

  /// The values as bare doubles: in memory if they fit, and otherwise in a scratch file.
  SharedFile decode(const MatrixSource& source, const std::filesystem::path& name);

 private:
  std::unique_ptr<MatrixSource> open_parts(const std::filesystem::path& path);
  SharedFile read_whole(const File& source);

  ReadOptions options_;
  std::vector<std::weak_ptr<const MappedFile>> in_memory_;
};

}  // namespace bsp::io
