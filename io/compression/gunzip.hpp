#pragma once

#include "io/mapping.hpp"

namespace bsp::io {

inline bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

/// Unpacks gzipped text into a nameless file. Throws InputError.
File gunzip(const MappedFile& file, const std::filesystem::path& scratch_dir);

}  // namespace bsp::io
