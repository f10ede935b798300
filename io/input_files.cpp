#include "io/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <bsp/io/error.hpp>

namespace bsp::io {

namespace {

namespace fs = std::filesystem;

/// The 7 of part-00007, part-r-00007 or part-00007-c000.csv.
std::optional<std::size_t> part_number(const fs::path& file) {
  const std::string name = file.filename();
  if (!name.starts_with("part-")) return std::nullopt;
  const std::size_t start = name.starts_with("part-r-") || name.starts_with("part-m-") ? 7 : 5;
  std::size_t number = 0;
  if (std::from_chars(name.data() + start, name.data() + name.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

void keep_parts(const fs::path& directory, std::vector<fs::path>& files, const ReadOptions& options) {
  std::erase_if(files, [](const fs::path& file) { return !part_number(file); });
  std::ranges::stable_sort(files, {}, part_number);
  std::size_t next = 0;
  for (const fs::path& file : files) {
    if (*part_number(file) > next) {
      throw InputError(directory, fmt::format("part {} is missing, before {}", next, file.filename().string()));
    }
    next = *part_number(file) + 1;
  }
  if (options.note && !fs::exists(directory / "_SUCCESS")) {
    options.note(directory.string() + " has no _SUCCESS file, so the job that wrote it may not have finished");
  }
}

}  // namespace

std::vector<fs::path> input_files(const fs::path& path, const ReadOptions& options) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(path, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('_') && !name.starts_with('.')) files.push_back(entry.path());
  }
  if (error) throw InputError(path, "cannot read: " + error.message());
  if (files.empty()) throw InputError(path, "holds no data files");
  std::ranges::sort(files);
  if (std::ranges::any_of(files, [](const fs::path& file) { return part_number(file).has_value(); })) {
    keep_parts(path, files, options);
  }
  for (const fs::path& file : files) {
    if (fs::is_directory(file, error))
      throw InputError(file, "is a directory inside an input; name it as an input too");
  }
  return files;
}

}  // namespace bsp::io
