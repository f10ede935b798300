#pragma once

#include <filesystem>

#include "io/file.hpp"

namespace bsp::io {

/// A file that appears at its path whole and durable, or not at all. Until `publish` it has no name, so even SIGKILL
/// leaves nothing behind. On a file system without O_TMPFILE, such as NFS, it is a hidden file beside the target.
class AtomicFile {
 public:
  /// Throws InputError if `path` cannot be written.
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const File& file() const { return file_; }
  /// Syncs the file, renames it over the target, and syncs the directory.
  void publish();

 private:
  Descriptor create(const std::filesystem::path& shown);

  std::filesystem::path target_;
  std::filesystem::path hidden_;
  bool hidden_exists_ = false;
  File file_;
};

/// Replaces the file at `path` with `text`, atomically.
void publish_text(const std::filesystem::path& path, std::string_view text);

}  // namespace bsp::io
