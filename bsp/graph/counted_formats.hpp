// The formats whose first line counts the vertices and the edges, and whose vertices are numbered from 1.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// Throws InputError if the file is a dense matrix.
EdgeLayout market_layout(const GraphText& file);

/// Returns nothing unless the first line that is not a comment is a DIMACS problem line, such as `p sp 4 5`.
std::optional<EdgeLayout> dimacs_layout(const GraphText& file, std::size_t skipped_lines);

/// Throws InputError unless the first line that is not a comment is a header of METIS.
EdgeLayout metis_layout(const GraphText& file, const io::TextLayout& given);

}  // namespace bsp::graph
