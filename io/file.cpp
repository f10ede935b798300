#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <bsp/io/error.hpp>

namespace bsp::io {

namespace {

[[noreturn]] void refuse_to_reserve(const std::filesystem::path& file, std::uint64_t size) {
  throw InputError(file, fmt::format("cannot reserve {} bytes: {}", size, errno_text()));
}

}  // namespace

void throw_errno(const std::string& action) { throw std::system_error(errno, std::generic_category(), action); }

std::string errno_text() { return std::generic_category().message(errno); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

std::filesystem::path descriptor_path(pid_t owner, int fd) { return fmt::format("/proc/{}/fd/{}", owner, fd); }

File File::open(const std::filesystem::path& path) {
  // O_NONBLOCK keeps a named pipe from blocking the open; regular files ignore it.
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!descriptor || ::fstat(descriptor.get(), &status) != 0) throw InputError(path, "cannot read: " + errno_text());
  if (S_ISDIR(status.st_mode)) throw InputError(path, "is a directory, not a file");
  if (!S_ISREG(status.st_mode)) throw InputError(path, "is not a regular file; save a pipe's data to one first");
  return {std::move(descriptor), path};
}

File File::open_to_update(const std::filesystem::path& path) {
  Descriptor descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!descriptor) throw_errno("cannot open " + path.string());
  return {std::move(descriptor), "scratch file"};
}

File File::memory(std::uint64_t size) {
  File file(Descriptor(::memfd_create("bsp", MFD_CLOEXEC)), "shared memory");
  if (file.fd() < 0) throw_errno("cannot make shared memory");
  file.resize(size, Space::sparse);
  return file;
}

File File::scratch(std::filesystem::path directory) {
  if (directory.empty()) directory = std::filesystem::temp_directory_path();
  std::string name = directory / "bsp-scratch-XXXXXX";
  Descriptor descriptor(::mkostemp(name.data(), O_CLOEXEC));
  if (!descriptor) throw InputError(directory, "cannot make a scratch file: " + errno_text());
  ::unlink(name.c_str());
  return {std::move(descriptor), "scratch file in " + directory.string()};
}

File File::duplicate() const {
  Descriptor copy(::fcntl(fd(), F_DUPFD_CLOEXEC, 0));
  if (!copy) throw_errno("cannot open " + name_.string());
  return {std::move(copy), name_};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (::fstat(fd(), &status) != 0) throw_errno("cannot read " + name_.string());
  return static_cast<std::uint64_t>(status.st_size);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t moved = ::pread(fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) throw_errno("cannot read " + name_.string());
    if (moved == 0) throw InputError(name_, fmt::format("is cut short at byte {}", offset));
    bytes = bytes.subspan(static_cast<std::size_t>(moved));
    offset += static_cast<std::uint64_t>(moved);
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t moved = ::pwrite(fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) throw_errno("cannot write " + name_.string());
    bytes = bytes.subspan(static_cast<std::size_t>(moved));
    offset += static_cast<std::uint64_t>(moved);
  }
}

void File::require_room(std::uint64_t size) const {
  struct statvfs disk{};
  if (::fstatvfs(fd(), &disk) == 0 && disk.f_blocks > 0 && size / disk.f_frsize > disk.f_bfree) {
    throw InputError(name_,
                     fmt::format("needs {} bytes, and its disk has {} free", size, disk.f_bavail * disk.f_frsize));
  }
}

void File::resize(std::uint64_t size, Space space) const {
  if (size == 0) return;
  require_room(size);  // Asking first spares other programs: a hopeless fallocate fills the disk before it fails.
  if (space == Space::claimed) return claim(0, size);
  if (::ftruncate(fd(), static_cast<off_t>(size)) != 0) refuse_to_reserve(name_, size);
}

void File::claim(std::uint64_t offset, std::uint64_t size) const {
  int result = 0;
  do {
    result = ::fallocate(fd(), 0, static_cast<off_t>(offset), static_cast<off_t>(size));
  } while (result != 0 && errno == EINTR);
  if (result != 0 && errno == EOPNOTSUPP)
    result = this->size() >= offset + size ? 0 : ::ftruncate(fd(), static_cast<off_t>(offset + size));
  if (result != 0) refuse_to_reserve(name_, size);
}

void File::discard(std::uint64_t offset, std::uint64_t size) const {
  ::fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(size));
}

bool File::is_in_memory() const {
  struct statfs disk{};
  return ::fstatfs(fd(), &disk) == 0 && disk.f_type == TMPFS_MAGIC;
}

bool File::is_anonymous_memory() const {
  std::error_code error;
  return std::filesystem::read_symlink(descriptor_path(::getpid(), fd()), error).string().starts_with("/memfd:");
}

}  // namespace bsp::io
