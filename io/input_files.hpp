#pragma once

#include <filesystem>
#include <vector>

#include <bsp/io/options.hpp>

#include "io/file_set.hpp"

namespace bsp::io {

/// A `_SUCCESS` file that starts with this line goes on to name the parts that count, one on each line.
inline constexpr std::string_view list_of_parts_heading = "bsp parts\n";

/// The data files that an input stands for: itself, or the files of a directory in the order of their names.
/// As in Hadoop, names that start with "_" or "." are not data. In a job's output directory only the part-* files
/// are, and their numbers must have no gap. Throws InputError.
std::vector<std::filesystem::path> input_files(const FileSet& input, const ReadOptions& options = {});

/// Fetches the starts of `files` from a store all at once, which spares a wait for each when their formats are told.
void fetch_starts(const FileSet& input, const std::vector<std::filesystem::path>& files);

}  // namespace bsp::io
