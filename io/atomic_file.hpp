#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/file.hpp"
#include "io/flusher.hpp"
#include "io/leftover.hpp"

namespace bsp::io {

class FileUpload;

/// Starts the hidden name of an output that is not yet in place.
inline constexpr std::string_view partial_prefix = ".bsp-partial-";

/// A file that appears at its path whole and durable, or not at all. Until `publish` it has no name, so even SIGKILL
/// leaves nothing behind. On a file system without O_TMPFILE, such as NFS, it is a hidden file beside the target.
/// An object in a store is written to a file in `scratch_dir`, and uploaded from there as its ranges settle.
class AtomicFile {
 public:
  /// Throws InputError if `path` cannot be written. With `lent`, it writes to that open file and leaves `path` alone.
  explicit AtomicFile(const std::filesystem::path& path, std::optional<int> lent = std::nullopt,
                      const std::filesystem::path& scratch_dir = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const File& file() const { return file_; }
  /// Says that a range will not change again, so that it can go to disk now.
  void settled(std::uint64_t offset, std::uint64_t size);
  /// Gives a file on a file system its hidden name now, so that other hosts can write to it, and returns that name.
  const std::filesystem::path& share();
  /// Waits until the file is on disk, and gives it a hidden name: all that can fail but the rename.
  /// Nothing may be written after it.
  void sync();
  /// Syncs the file, renames it over the target, and syncs the directory.
  void publish();

 private:
  Descriptor create(const std::filesystem::path& shown);

  std::filesystem::path target_;
  std::filesystem::path hidden_;
  /// Set while the hidden name exists.
  std::optional<Leftover> named_;
  bool is_lent_;
  bool synced_ = false;
  File file_;
  Flusher flusher_{file_};
  std::unique_ptr<FileUpload> upload_;
};

/// Where writing to `path` would really go, through any symbolic links.
std::filesystem::path final_target(const std::filesystem::path& path);

/// Makes the names in a directory durable.
void sync_directory(const std::filesystem::path& path);

/// Where Hadoop keeps the checksums of a local file.
inline std::filesystem::path crc_path(const std::filesystem::path& file) {
  return file.parent_path() / ("." + file.filename().string() + ".crc");
}

/// Replaces the file at `path` with `text`, atomically.
void publish_text(const std::filesystem::path& path, std::string_view text);

}  // namespace bsp::io
