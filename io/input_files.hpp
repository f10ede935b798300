#pragma once

#include <filesystem>
#include <vector>

namespace bsp::io {

/// The data files that `path` stands for: itself, or the files of a directory in the order of their names.
/// As in Hadoop, names that start with "_" or "." are not data. Throws InputError.
std::vector<std::filesystem::path> input_files(const std::filesystem::path& path);

}  // namespace bsp::io
