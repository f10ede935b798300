#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

namespace bsp::input {

/// Remembers which files a job's inputs were when it started, so that no result mixes old and new contents.
class Pins {
 public:
  /// Records the file, or the files of the directory, at `path`. Call it before any of them is read.
  void add(const std::filesystem::path& path);

  /// Throws InputError, naming the file, if one has been written to, replaced, removed or added since.
  void require_unchanged() const;

 private:
  /// For each file: its device, inode and size, and the times of its last modification and change in nanoseconds.
  using Identities = std::map<std::filesystem::path, std::array<std::uint64_t, 5>>;

  struct Input {
    std::filesystem::path name;
    /// The app may change its working directory.
    std::filesystem::path absolute;
    Identities files;
  };

  static Identities identify(const std::filesystem::path& path);

  std::vector<Input> inputs_;
};

}  // namespace bsp::input
