#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>

#include "io/mapping.hpp"

namespace bsp::launch {

/// A folder that only this user can enter, for a job's sockets. It is removed with all that it holds.
class JobDirectory {
 public:
  /// It lies in `parent`, or in /tmp if a socket's path would be too long there.
  explicit JobDirectory(const std::filesystem::path& parent);
  JobDirectory(const JobDirectory&) = delete;
  JobDirectory& operator=(const JobDirectory&) = delete;
  ~JobDirectory() { remove(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Removes a job's folder, and refuses any other. Peers call it when their master has died.
  static void remove(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
};

/// What to bind: a socket called `name` in the job's folder, or a loopback port of the system's choice.
std::string local_endpoint(const std::filesystem::path& job_directory, const std::string& name, bool tcp);

/// Each peer's superstep, in a file that they and the master map. Heartbeats lag; this is exact even after SIGKILL.
class SuperstepBoard {
 public:
  SuperstepBoard(const std::filesystem::path& job_directory, int peers);

  std::atomic<std::int64_t>& operator[](int peer) const;

 private:
  io::Mapping mapping_;
};

}  // namespace bsp::launch
