#pragma once

#include <filesystem>
#include <forward_list>
#include <string>

#include <bsp/config.hpp>

#include "io/leftover.hpp"

namespace bsp::master {

/// Where a job's files go when the user names no path. It is made at first use, and removed again if it stays empty.
class JobFolder {
 public:
  /// `bsp.output.dir`, or a folder under output/ that no other job has. Throws InputError.
  std::filesystem::path get(const Config& config, const std::string& job_name);
  /// The same, but if that folder is in a store, it returns a new one under output/.
  const std::filesystem::path& get_local(const Config& config, const std::string& job_name);

  /// Whether `file` lies directly in it.
  [[nodiscard]] bool holds(const std::filesystem::path& file) const {
    std::error_code missing;
    return std::filesystem::equivalent(file.parent_path(), path_, missing);
  }

 private:
  bool make(const std::filesystem::path& path);

  std::filesystem::path path_;
  /// The deepest first.
  std::forward_list<io::Leftover> made_;
};

}  // namespace bsp::master
