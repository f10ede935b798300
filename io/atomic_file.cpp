#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>

#include <bsp/io/error.hpp>

namespace bsp::io {
namespace {

std::array<std::atomic<const char*>, 64> hidden_names;

/// Follows symbolic links, dangling ones too, so that publishing replaces the file and not the link to it.
std::filesystem::path final_target(const std::filesystem::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  for (int link = 0; link < most_links && std::filesystem::is_symlink(target, error); ++link) {
    target = target.parent_path() / std::filesystem::read_symlink(target);
  }
  return target;
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path)
    : target_(final_target(path)),
      hidden_(target_.parent_path() / fmt::format(".bsp-{}-{:08x}.partial", ::getpid(), std::random_device{}())),
      file_(create(path), path) {}

Descriptor AtomicFile::create(const std::filesystem::path& shown) {
  const auto refuse = [&](const std::string& cause) { return InputError(shown, "cannot write: " + cause); };
  struct stat existing{};
  const bool replaces = ::stat(target_.c_str(), &existing) == 0;
  if (!replaces && errno != ENOENT) throw refuse(errno_text());
  if (replaces && S_ISDIR(existing.st_mode)) throw refuse("it is a directory");
  if (replaces && !S_ISREG(existing.st_mode)) throw refuse("it is not a regular file");
  if (replaces && ::access(target_.c_str(), W_OK) != 0) throw refuse(errno_text());

  constexpr mode_t everyone = 0666;
  Descriptor descriptor(::open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, everyone));
  if (!descriptor && errno == EOPNOTSUPP) {
    descriptor = Descriptor(::open(hidden_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, everyone));
    if (descriptor) note_hidden_name(true);
  }
  if (!descriptor) throw refuse(errno == ENOENT ? "its directory does not exist" : errno_text());
  if (replaces) ::fchmod(descriptor.get(), existing.st_mode & ACCESSPERMS);
  return descriptor;
}

AtomicFile::~AtomicFile() {
  if (!hidden_exists_) return;
  ::unlink(hidden_.c_str());
  note_hidden_name(false);
}

void AtomicFile::note_hidden_name(bool exists) {
  hidden_exists_ = exists;
  for (auto& slot : hidden_names) {
    const char* expected = exists ? nullptr : hidden_.c_str();
    if (slot.compare_exchange_strong(expected, exists ? hidden_.c_str() : nullptr)) return;
  }
}

void discard_hidden_files() noexcept {
  for (const auto& slot : hidden_names) {
    if (const char* name = slot) ::unlink(name);
  }
}

void AtomicFile::sync() {
  if (!synced_) flusher_.finish();
  synced_ = true;
}

void AtomicFile::publish() {
  const std::string action = "cannot write " + file_.name().string();
  sync();
  if (!hidden_exists_) {
    // linkat cannot replace a file, so the hidden name exists for the instant before the rename.
    const auto unnamed = descriptor_path(::getpid(), file_.fd());
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) throw_errno(action);
    note_hidden_name(true);
  }
  if (::rename(hidden_.c_str(), target_.c_str()) != 0) throw_errno(action);
  note_hidden_name(false);
  const Descriptor directory(::open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A drop box cannot be opened for reading, and some file systems do not sync directories.
  if (directory && ::fsync(directory.get()) != 0 && errno != EINVAL) throw_errno(action);
}

void publish_text(const std::filesystem::path& path, std::string_view text) {
  AtomicFile output(path);
  output.file().write_at(0, bytes_of(text));
  output.publish();
}

}  // namespace bsp::io
