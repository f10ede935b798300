// Is preloaded into a job to record what would be left on the disk if the power failed.
//
// After every call that syncs, renames, links or removes something under $POWER_CUT_ROOT, it
// appends a step to the folder $POWER_CUT_LOG. A step lists the tree as the processes see it, with the identity of each
// file. A sync also saves what it has made durable. tests/programs/test_power_cut.py rebuilds the disks from these.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Inode numbers are reused, so the identity includes the time of birth.
std::string identity_of(const fs::path& path) {
  struct statx status{};
  ::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status);
  return std::to_string(status.stx_ino) + "-" + std::to_string(status.stx_btime.tv_sec) + "-" +
         std::to_string(status.stx_btime.tv_nsec);
}

/// Holds a lock that makes the recorded calls of all processes take turns.
class Step {
 public:
  explicit Step(const fs::path& subject) : root_(from_environment("POWER_CUT_ROOT")) {
    if (root_.empty() || !fs::absolute(subject).string().starts_with(root_.string())) return;
    lock_ = ::open((log_ / "steps").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ::flock(lock_, LOCK_EX);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    const int saved = errno;
    if (lock_ >= 0) ::close(lock_);
    errno = saved;
  }

  /// Appends a line of `call`, the identity of what was synced, and the name of its saved bytes. Lines for the tree
  /// follow.
  void record(const std::string& call, const fs::path& synced = {}) const {
    if (lock_ < 0) return;
    std::ofstream steps(log_ / "steps", std::ios::app);
    const std::string copy = std::to_string(fs::file_size(log_ / "steps"));
    steps << "step\t" << call << '\t' << (synced.empty() ? "" : identity_of(synced)) << '\t' << copy << '\n';
    if (!synced.empty() && !fs::is_directory(synced)) std::ofstream(log_ / copy) << std::ifstream(synced).rdbuf();
    steps << "folder\t" << identity_of(root_) << "\t\t\n";
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(root_, gone), end; entry != end; entry.increment(gone)) {
      const fs::path& path = entry->path();
      steps << (entry->is_directory(gone) ? "folder\t" : "file\t") << identity_of(path) << '\t'
            << identity_of(path.parent_path()) << '\t' << path.filename().string() << '\n';
    }
  }

 private:
  fs::path root_;
  fs::path log_ = from_environment("POWER_CUT_LOG");
  int lock_ = -1;
};

template <class... Arguments>
int real(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

/// Nothing here relies on the real disk, so the sync itself is left out.
int record_sync(int descriptor) {
  const fs::path own = "/proc/self/fd/" + std::to_string(descriptor);
  Step(fs::read_symlink(own)).record("sync", own);
  return 0;
}

template <class... Arguments>
int record_change(const char* name, const char* subject, Arguments... arguments) {
  const Step step(subject);
  const int result = real(name, arguments...);
  if (result == 0) step.record(name);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
extern "C" {

int fsync(int descriptor) { return record_sync(descriptor); }
int fdatasync(int descriptor) { return record_sync(descriptor); }
int rename(const char* from, const char* to) noexcept { return record_change("rename", to, from, to); }
int unlink(const char* path) noexcept { return record_change("unlink", path, path); }
int remove(const char* path) noexcept { return record_change("remove", path, path); }

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  return record_change("renameat2", to, from_folder, from, to_folder, to, flags);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return record_change("linkat", to, from_folder, from, to_folder, to, flags);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
