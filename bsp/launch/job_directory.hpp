#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>

#include "io/mapping.hpp"

namespace bsp::launch {

/// A folder that only this user can enter, for a job's sockets. The last of its holders removes it with all that it
/// holds, and making one removes those that killed jobs have left.
class JobDirectory {
 public:
  /// It lies in `parent`, or in /tmp if a socket's path would be too long there. Processes of one host that give the
  /// same number share it.
  JobDirectory(const std::filesystem::path& parent, std::uint64_t number);
  JobDirectory(const JobDirectory&) = delete;
  JobDirectory& operator=(const JobDirectory&) = delete;
  ~JobDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Removes a job's folder, and refuses any other. Peers call it when their master has died.
  static void remove(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  io::Descriptor held_;
};

/// Each peer's superstep, in a file that they and the master map. Heartbeats lag; this is exact even after SIGKILL.
class SuperstepBoard {
 public:
  SuperstepBoard(const std::filesystem::path& job_directory, int peers);

  std::atomic<std::int64_t>& operator[](int peer) const;

 private:
  io::Mapping mapping_;
};

}  // namespace bsp::launch
