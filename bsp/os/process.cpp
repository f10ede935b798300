#include "bsp/os/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <cstring>

#include <bsp/io/error.hpp>

#include "core/library.hpp"
#include "io/checksum.hpp"

namespace bsp::os {
namespace {

std::vector<std::string> environment_for(const Command& command) {
  const auto& added = command.environment;
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!added.contains(name) && std::ranges::find(command.unset, name) == command.unset.end())
      entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Adds up the checksums of the linker's notes in the loaded files whose names count. The program's own name is empty.
std::uint64_t sum_of_notes(bool (*counts)(const std::string& name)) {
  std::pair walk{counts, std::uint64_t{0}};
  const auto add_notes = [](dl_phdr_info* object, std::size_t /*size*/, void* state) {
    auto& [is_wanted, sum] = *static_cast<decltype(walk)*>(state);
    if (!is_wanted(std::filesystem::path(object->dlpi_name).filename())) return 0;
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
      const auto* start = reinterpret_cast<const std::byte*>(object->dlpi_addr + segment.p_vaddr);
      if (segment.p_type == PT_NOTE) sum += io::checksum({start, segment.p_memsz});
    }
    return 0;
  };
  ::dl_iterate_phdr(add_notes, &walk);
  return walk.second;
}

}  // namespace

std::string Exit::describe() const {
  if (!is_known) return "ended with an unknown status";
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char* name = ::sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("was killed by signal {}", signal);
  return fmt::format("was killed by SIG{} ({})", name,
                     signal == SIGKILL ? "by a user, or by the kernel for lack of memory" : ::sigdescr_np(signal));
}

Process::Process(const Command& command, int stdout_fd, int stderr_fd) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_for(command);
  const io::File input = io::File::memory(0);
  input.write_at(0, io::bytes_of(command.input));

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  // The input comes first, because it has the number of stdout or stderr if this process has closed those.
  ::posix_spawn_file_actions_adddup2(&actions, input.fd(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
  for (const int fd : command.inherited) ::posix_spawn_file_actions_adddup2(&actions, fd, fd);
  if (!command.directory.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD}) ::sigaddset(&signals, number);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = ::posix_spawnp(&pid_, words.front().c_str(), &actions, &attributes, c_strings(words).data(),
                                   c_strings(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw io::InputError(words.front(), "cannot run: " + std::generic_category().message(error));
}

Process::~Process() {
  if (pid_ == 0) return;
  signal(SIGKILL);
  wait();
}

void Process::signal(int number) const {
  if (!exit_) ::kill(-pid_, number);
}

bool Process::is_stopped() const {
  siginfo_t info{};
  return !exit_ && ::waitid(P_PID, pid_, &info, WSTOPPED | WNOWAIT | WNOHANG) == 0 && info.si_pid != 0;
}

std::optional<Exit> Process::reap(bool block) {
  if (exit_) return exit_;
  // The child stays a zombie until its group is killed, so that no stranger can have taken the group's number.
  siginfo_t info{};
  while (::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | (block ? 0 : WNOHANG)) != 0) {
    if (errno != EINTR) return exit_ = Exit{.status = 255, .is_known = false};
  }
  if (info.si_pid == 0) return std::nullopt;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
  return exit_ = info.si_code == CLD_EXITED ? Exit{.status = info.si_status} : Exit{.signal = info.si_status};
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) io::throw_errno("cannot make a pipe");
  read_end = io::Descriptor(ends[0]);
  write_end = io::Descriptor(ends[1]);
  ::fcntl(read_end.get(), F_SETFL, O_NONBLOCK);
}

std::filesystem::path install_root() { return core::library_directory().parent_path(); }

std::filesystem::path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::uint64_t build_id() {
  return library_id() + sum_of_notes([](const std::string& name) { return name.empty(); });
}

std::uint64_t library_id() {
  return sum_of_notes(
      [](const std::string& name) { return name.starts_with("libbsp.") || name.starts_with("libbsp_io."); });
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint64_t descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace bsp::os
