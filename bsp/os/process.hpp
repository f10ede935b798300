#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace bsp::os {

struct Command {
  /// The first word is looked up on PATH.
  std::vector<std::string> words;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  /// Empty for this process's.
  std::filesystem::path directory;
  /// Taken out of this process's environment.
  std::vector<std::string> unset;
  /// What it reads on stdin.
  std::string input;
  /// Descriptors that stay open in the child, under the same numbers. None may be 0, 1 or 2.
  std::vector<int> inherited;
};

/// How a process ended.
struct Exit {
  int status = 0;
  /// Zero if it exited by itself.
  int signal = 0;
  /// False if the status was lost, because this process ignores SIGCHLD or reaps children elsewhere.
  bool is_known = true;

  [[nodiscard]] bool clean() const { return status == 0 && signal == 0; }
  /// Such as "was killed by SIGSEGV (Segmentation fault)".
  [[nodiscard]] std::string describe() const;
};

/// A child in a process group of its own. Destroying it kills the group.
class Process {
 public:
  /// Throws InputError if the program cannot be run.
  Process(const Command& command, int stdout_fd, int stderr_fd);
  Process(Process&& other) noexcept : pid_(std::exchange(other.pid_, 0)), exit_(other.exit_) {}
  Process& operator=(Process&&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Signals the whole group, if the child has not ended.
  void signal(int number) const;
  [[nodiscard]] bool is_stopped() const;
  /// Lets the child run on when this object is destroyed.
  void abandon() { pid_ = 0; }

  /// How it ended, if it has. What it left running in its group is killed.
  std::optional<Exit> poll() { return reap(false); }
  Exit wait() { return reap(true).value_or(Exit{}); }

 private:
  std::optional<Exit> reap(bool block);

  pid_t pid_ = 0;
  std::optional<Exit> exit_;
};

struct Pipe {
  /// Reads from it do not block.
  Pipe();

  io::Descriptor read_end;
  io::Descriptor write_end;
};

/// The folder that holds bin/, lib/ and share/, wherever it has been moved.
std::filesystem::path install_root();

/// The file that this process runs.
std::filesystem::path own_executable();

/// Tells this build of the program and of bsp from any other, by the ids that the linker gave them.
std::uint64_t build_id();

/// The same for bsp's libraries alone.
std::uint64_t library_id();

/// Quotes `word` for a shell, if it needs that.
std::string shell_word(const std::string& word);

/// Lifts the soft limit on descriptors to the hard one, for this process and its children.
void raise_descriptor_limit();

/// The most descriptors that this process may have open.
std::uint64_t descriptor_limit();

}  // namespace bsp::os
