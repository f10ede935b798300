#include "io/reclaim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bsp/io/error.hpp>

#include "io/checksum.hpp"

namespace bsp::io {

namespace {

std::string host_prefix(std::string_view prefix) {
  utsname system{};
  ::uname(&system);
  return fmt::format("{}{:06x}-", prefix, checksum(bytes_of(system.nodename)) >> 40);
}

}  // namespace

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, 0) < 0) throw_errno("cannot draw a random number");
  return number;
}

std::string reclaimable_name(std::string_view prefix, std::uint64_t number) {
  return fmt::format("{}{:010x}", host_prefix(prefix), number >> 24);
}

bool hold(int fd) {
  while (::flock(fd, LOCK_SH) != 0 && errno == EINTR) {
  }
  struct stat status{};
  return ::fstat(fd, &status) == 0 && status.st_nlink != 0;
}

void reclaim(const std::filesystem::path& path, const LastLook& last_look) {
  std::error_code ignored;
  // NFS grants the lock on a file only to a writer.
  const int access = std::filesystem::is_directory(path, ignored) ? O_RDONLY : O_RDWR;
  const Descriptor entry(::open(path.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!entry || ::fstat(entry.get(), &status) != 0 || status.st_uid != ::geteuid()) return;
  if (::flock(entry.get(), LOCK_EX | LOCK_NB) == 0 && (!last_look || last_look(path)))
    std::filesystem::remove_all(path, ignored);
}

void reclaim_all(const std::filesystem::path& directory, std::string_view prefix, const LastLook& last_look) {
  const std::string ours = host_prefix(prefix);
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(ours)) reclaim(entry->path(), last_look);
  }
}

Descriptor hold_directory(const std::filesystem::path& path, mode_t mode) {
  // Another job may reclaim the folder between its making and the lock.
  while (::mkdir(path.c_str(), mode) == 0 || errno == EEXIST) {
    Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status{};
    if (!folder && errno == ENOENT) continue;
    if (!folder || ::fstat(folder.get(), &status) != 0) break;
    if (mode == S_IRWXU && (status.st_uid != ::geteuid() || ::fchmod(folder.get(), mode) != 0)) {
      throw InputError(path, "belongs to another user");
    }
    if (hold(folder.get())) return folder;
  }
  throw InputError(path, "cannot make the folder: " + errno_text());
}

}  // namespace bsp::io
