#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <bsp/config.hpp>

namespace bsp::master {

/// Where a job's files go when the user names no path. It is made at first use, and removed again if it stays empty.
class JobFolder {
 public:
  JobFolder() = default;
  JobFolder(const JobFolder&) = delete;
  JobFolder& operator=(const JobFolder&) = delete;
  ~JobFolder();

  /// `bsp.output.dir`, or a folder under output/ that no other job has. Throws InputError.
  const std::filesystem::path& get(const Config& config, const std::string& job_name);

 private:
  bool make(const std::filesystem::path& path);

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;
};

}  // namespace bsp::master
