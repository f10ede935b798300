#pragma once

#include <filesystem>
#include <vector>

#include <bsp/io/options.hpp>

namespace bsp::io {

/// The data files that `path` stands for: itself, or the files of a directory in the order of their names.
/// As in Hadoop, names that start with "_" or "." are not data. In a job's output directory only the part-* files
/// are, and their numbers must have no gap. Throws InputError.
std::vector<std::filesystem::path> input_files(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace bsp::io
