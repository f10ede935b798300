#include "io/input_files.hpp"

#include <algorithm>

#include <bsp/io/error.hpp>

namespace bsp::io {

std::vector<std::filesystem::path> input_files(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('_') || name.starts_with('.')) continue;
    if (entry.is_directory()) throw InputError(entry.path(), "is a directory inside an input; name it as an input too");
    files.push_back(entry.path());
  }
  if (error) throw InputError(path, "cannot read: " + error.message());
  if (files.empty()) throw InputError(path, "holds no data files");
  std::ranges::sort(files);
  return files;
}

}  // namespace bsp::io
