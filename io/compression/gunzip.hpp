#pragma once

#include "io/mapped_file.hpp"

namespace bsp::io {

inline bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

/// Unpacks gzipped text into the empty file `text`. Returns false, having stopped, if it is longer than `most_bytes`.
/// Throws InputError.
[[nodiscard]] bool gunzip(const MappedFile& file, const File& text, std::uint64_t most_bytes);

}  // namespace bsp::io
