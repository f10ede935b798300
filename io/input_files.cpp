#include "io/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>

#include "io/workers.hpp"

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

void keep_parts(const FileSet& input, std::vector<fs::path>& files, const ReadOptions& options) {
  const fs::path& directory = input.name();
  const auto note = [&](const std::string& text) {
    if (options.note) options.note(directory.string() + text);
  };
  const auto is_other = [](const fs::path& file) { return !part_number(file); };
  if (const auto other = std::ranges::find_if(files, is_other); other != files.end())
    note(fmt::format(": only its part-* files are read, and not others such as {}", other->filename().string()));
  std::erase_if(files, is_other);
  std::ranges::stable_sort(files, {}, part_number);
  // Spark writes no file for an empty partition, so a job that has succeeded may leave gaps.
  const bool has_succeeded = input.holds(input.path() / "_SUCCESS");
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

/// Returns the parts that `_SUCCESS` names, or none if it is no such list.
std::vector<fs::path> listed_parts(const FileSet& input) {
  if (!input.holds(input.path() / "_SUCCESS")) return {};
  const SharedFile marker = input.open(input.path() / "_SUCCESS");
  if (!marker->start().starts_with(list_of_parts_heading)) return {};
  std::vector<fs::path> files;
  for (LineCursor lines(marker->text(), {list_of_parts_heading.size(), marker->size()});
       const auto line = lines.next();)
    files.push_back(input.path() / fs::path(*line).filename());
  return files;
}

}  // namespace

std::vector<fs::path> input_files(const FileSet& input, const ReadOptions& options) {
  if (!input.listing().is_directory) return {input.path()};
  if (std::vector<fs::path> listed = listed_parts(input); !listed.empty()) return listed;
  std::map<std::string, fs::path> in_order;
  std::set<fs::path> directories;
  for (const auto& [path, is_directory] : input.entries(input.path())) {
    const std::string name = path.filename();
    if (name == "_delta_log")
      throw InputError(input.name(), "is a Delta table, whose files may hold deleted rows; export it as plain Parquet");
    if (!name.starts_with('_') && !name.starts_with('.')) in_order.emplace(natural_key(name), path);
    if (is_directory) directories.insert(path);
  }
  if (in_order.empty()) throw InputError(input.name(), "holds no data files");
  std::vector<fs::path> files;
  files.reserve(in_order.size());
  for (auto& [key, file] : in_order) files.push_back(std::move(file));
  if (std::ranges::any_of(files, [](const fs::path& file) { return part_number(file).has_value(); }))
    keep_parts(input, files, options);
  for (const fs::path& file : files) {
    if (!directories.contains(file)) continue;
    throw InputError(
        input.name_of(file),
        file.filename().native().find('=') != std::string::npos
            ? "is a directory inside an input; bsp does not join partitions, so name each as an input of its own"
            : "is a directory inside an input; name it as an input too");
  }
  return files;
}

void fetch_starts(const FileSet& input, const std::vector<fs::path>& files) {
  if (input.mirror() == nullptr) return;
  run_tasks(requests_at_once, files.size(),
            [&](std::size_t task) { static_cast<void>(input.open(files[task])->start()); });
}

}  // namespace bsp::io
