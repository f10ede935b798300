#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

#include "io/file.hpp"

namespace bsp::input {

/// What changes when a file is written to or replaced. The times are in nanoseconds.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::uint64_t modified = 0;
  std::uint64_t changed = 0;

  friend bool operator==(const FileIdentity&, const FileIdentity&) = default;
};

/// It takes an open file, since opening makes NFS fetch the attributes anew, which a plain stat() does not.
FileIdentity identify(const io::File& file);

/// Remembers which files a job's inputs were when it started, so that no result mixes old and new contents.
class Pins {
 public:
  /// Records the file, or the files of the directory, at `path`. Call it before any of them is read.
  void add(const std::filesystem::path& path);

  /// Throws InputError, naming the file, if one has been written to, replaced, removed or added since.
  void require_unchanged() const;

 private:
  using Identities = std::map<std::filesystem::path, FileIdentity>;

  struct Input {
    std::filesystem::path name;
    /// The app may change its working directory.
    std::filesystem::path absolute;
    Identities files;
  };

  static Identities identify_all(const std::filesystem::path& path);

  std::vector<Input> inputs_;
};

}  // namespace bsp::input
