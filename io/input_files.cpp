#include "io/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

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

/// Orders names as people count, so that part_2 comes before part_10 and after part_01.
std::string natural_key(const fs::path& file) {
  constexpr std::size_t longest_number = 255;
  const std::string name = file.filename();
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits != 0) key.append(longest_number - std::min(digits, longest_number), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '/' + name;
}

void keep_parts(const fs::path& directory, std::vector<fs::path>& files, const ReadOptions& options) {
  const auto note = [&](const std::string& text) {
    if (options.note) options.note(directory.string() + text);
  };
  const auto is_other = [](const fs::path& file) { return !part_number(file); };
  if (const auto other = std::ranges::find_if(files, is_other); other != files.end())
    note(fmt::format(": only its part-* files are read, and not others such as {}", other->filename().string()));
  std::erase_if(files, is_other);
  std::ranges::stable_sort(files, {}, part_number);
  // Spark writes no file for an empty partition, so a job that has succeeded may leave gaps.
  const bool has_succeeded = fs::exists(directory / "_SUCCESS");
  std::size_t next = 0;
  for (const fs::path& file : files) {
    if (*part_number(file) > next) {
      const std::string gap = fmt::format("part {} is missing, before {}", next, file.filename().string());
      if (!has_succeeded) throw InputError(directory, gap);
      return note(": " + gap + "; since there is a _SUCCESS file, it was taken to be empty");
    }
    next = *part_number(file) + 1;
  }
  if (!has_succeeded) note(" has no _SUCCESS file, so the job that wrote it may not have finished");
}

}  // namespace

std::vector<fs::path> input_files(const fs::path& path, const ReadOptions& options) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::map<std::string, fs::path> in_order;
  for (const auto& entry : fs::directory_iterator(path, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('_') && !name.starts_with('.')) in_order.emplace(natural_key(name), entry.path());
  }
  if (error) throw InputError(path, "cannot read: " + error.message());
  if (in_order.empty()) throw InputError(path, "holds no data files");
  std::vector<fs::path> files;
  files.reserve(in_order.size());
  for (auto& [key, file] : in_order) files.push_back(std::move(file));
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
