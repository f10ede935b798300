#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bsp/io/error.hpp>

#include "io/reclaim.hpp"
#include "io/store/file_upload.hpp"
#include "io/store/location.hpp"

namespace bsp::io {

std::filesystem::path final_target(const std::filesystem::path& path) {
  if (is_url(path)) return canonical_path(path);
  constexpr int most_links = 40;
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  for (int link = 0; link < most_links && std::filesystem::is_symlink(target, error); ++link) {
    target = target.parent_path() / std::filesystem::read_symlink(target);
  }
  const auto resolved = std::filesystem::weakly_canonical(target, error);
  return error ? target : resolved;
}

AtomicFile::AtomicFile(const std::filesystem::path& path, std::optional<int> lent,
                       const std::filesystem::path& scratch_dir)
    : target_(final_target(path)),
      hidden_(target_.parent_path() / reclaimable_name(partial_prefix)),
      is_lent_(lent.has_value()),
      file_(lent || is_url(path)
                ? Descriptor(::fcntl(lent ? *lent : File::scratch(scratch_dir).fd(), F_DUPFD_CLOEXEC, 0))
                : create(path),
            path) {
  if (file_.fd() < 0) throw_errno("cannot write " + path.string());
  if (!lent && is_url(path)) upload_ = std::make_unique<FileUpload>(path, file_);
}

AtomicFile::~AtomicFile() = default;

void AtomicFile::settled(std::uint64_t offset, std::uint64_t size) {
  if (upload_) return upload_->settled(offset, size);
  if (!is_lent_) flusher_.settled(offset, size);
}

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
    if (descriptor) named_.emplace(hidden_);
  }
  if (!descriptor) throw refuse(errno == ENOENT ? "its directory does not exist" : errno_text());
  hold(descriptor.get());
  if (replaces) ::fchmod(descriptor.get(), existing.st_mode & ACCESSPERMS);
  return descriptor;
}

const std::filesystem::path& AtomicFile::share() {
  if (named_) return hidden_;
  const auto unnamed = descriptor_path(::getpid(), file_.fd());
  if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw_errno("cannot write " + file_.name().string());
  named_.emplace(hidden_);
  return hidden_;
}

void AtomicFile::sync() {
  if (synced_ || is_lent_) return;
  if (upload_) {
    upload_->finish();
  } else {
    flusher_.finish();
    share();  // linkat cannot replace a file, so the hidden name exists for the instant before the rename.
  }
  synced_ = true;
}

void AtomicFile::publish() {
  if (is_lent_) return;
  const std::string action = "cannot write " + file_.name().string();
  sync();
  if (upload_) return upload_->publish();
  ::unlink(crc_path(target_).c_str());  // Hadoop would hold the earlier file's checksums against this one.
  if (::rename(hidden_.c_str(), target_.c_str()) != 0) throw_errno(action);
  named_.reset();
  sync_directory(target_.parent_path());
}

void sync_directory(const std::filesystem::path& path) {
  const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A drop box cannot be opened for reading, and some file systems do not sync directories.
  if (directory && ::fsync(directory.get()) != 0 && errno != EINVAL) throw_errno("cannot write " + path.string());
}

void publish_text(const std::filesystem::path& path, std::string_view text) {
  AtomicFile output(path);
  output.file().write_at(0, bytes_of(text));
  output.publish();
}

}  // namespace bsp::io
