// Telling titles from data at the top of a file whose vertices have names, where a header looks like any other line.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// Returns the dialect of `lines`, which come from the top of the file and are neither blank nor comments.
io::delimited::Dialect find_dialect_of_names(const GraphText& file, std::span<const std::string_view> lines,
                                             const io::TextLayout& given, Holds holds, const Reading& reading);

/// Returns how many of `lines` are titles and the header. It adds a warning to `layout` if it has to assume that there
/// is no header, and throws InputError where people's files have one as often as not.
std::size_t count_titles_among_names(const GraphText& file, std::span<const std::string_view> lines,
                                     const io::TextLayout& given, Holds holds, const Reading& reading,
                                     EdgeLayout& layout);

/// Returns true if another separator than that of `dialect` also cuts each of `lines` into two names.
bool may_have_another_separator(const GraphText& file, std::span<const std::string_view> lines,
                                const io::delimited::Dialect& dialect);

/// Returns true for a header with a source and a target.
bool names_both_ends(std::span<const io::delimited::Field> fields);

/// Returns true if `line` starts like a comment, but may as well be about a vertex such as a hashtag.
bool may_start_with_name(std::string_view line, const EdgeLayout& layout, Holds holds);

}  // namespace bsp::graph
