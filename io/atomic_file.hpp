#pragma once

#include <filesystem>

#include "io/file.hpp"
#include "io/flusher.hpp"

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
  /// Says that a range will not change again, so that it can go to disk now.
  void settled(std::uint64_t offset, std::uint64_t size) { flusher_.settled(offset, size); }
  /// Waits until the file is on disk. Nothing may be written after it.
  void sync();
  /// Syncs the file, renames it over the target, and syncs the directory.
  void publish();

 private:
  Descriptor create(const std::filesystem::path& shown);
  void note_hidden_name(bool exists);

  std::filesystem::path target_;
  std::filesystem::path hidden_;
  bool hidden_exists_ = false;
  bool synced_ = false;
  File file_;
  Flusher flusher_{file_};
};

/// Removes the hidden file of every AtomicFile that has one. A signal handler may call it, on its way out.
void discard_hidden_files() noexcept;

/// Replaces the file at `path` with `text`, atomically.
void publish_text(const std::filesystem::path& path, std::string_view text);

}  // namespace bsp::io
