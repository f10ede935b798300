#include "bsp/master/job_folder.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include <bsp/io/location.hpp>

#include "io/atomic_file.hpp"

namespace bsp::master {
namespace {

std::string timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", ::localtime_r(&now, &local));
  return text.data();
}

}  // namespace

bool JobFolder::make(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return false;
  bool made = std::filesystem::create_directory(path, error);
  // The parent may be missing more than once, since a job that fails removes the empty folders that it made.
  for (int tries = 0; error == std::errc::no_such_file_or_directory && path.has_parent_path() && tries < 8; ++tries) {
    make(path.parent_path());
    made = std::filesystem::create_directory(path, error);
  }
  if (error) throw InputError(path, "cannot make the job's folder: " + error.message());
  if (!made) return false;
  made_.emplace_front(path);
  // An output that has been synced would still be lost with a folder whose own name is not on disk.
  io::sync_directory(path / "..");
  return true;
}

std::filesystem::path JobFolder::get(const Config& config, const std::string& job_name) {
  const auto chosen = config.find<std::filesystem::path>("bsp.output.dir");
  return chosen && io::is_url(*chosen) ? *chosen : get_local(config, job_name);
}

const std::filesystem::path& JobFolder::get_local(const Config& config, const std::string& job_name) {
  if (!path_.empty()) return path_;
  if (const auto chosen = config.find<std::filesystem::path>("bsp.output.dir"); chosen && !io::is_url(*chosen)) {
    make(*chosen);
    return path_ = *chosen;
  }
  std::string stem = job_name + "-" + timestamp();
  std::ranges::replace(stem, '/', '_');
  for (int attempt = 1;; ++attempt) {
    const auto candidate =
        std::filesystem::path("output") / (attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt));
    if (make(candidate)) return path_ = candidate;
  }
}

}  // namespace bsp::master
