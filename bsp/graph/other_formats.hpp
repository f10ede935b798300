// Texts that describe a graph in another way, and that would give a wrong graph if they were read as edges.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// Throws InputError, naming the format, if `line` is the header of one such as Pajek or GML.
void refuse_other_formats(const GraphText& file, std::string_view line);

/// Returns true if the file, whose first lines are `lines`, has the counts of METIS, and has its extension or cannot be
/// a list of edges.
bool is_metis_beyond_doubt(const GraphText& file, std::span<const std::string_view> lines,
                           const io::delimited::Dialect& dialect, Holds holds);

/// Throws InputError if the file, whose first line of numbers is `line`, may be METIS or an adjacency matrix, or if
/// that line may count the vertices and the edges. It stops reading at the first evidence to the contrary.
void question_first_numbers(const GraphText& file, std::string_view line, const io::delimited::Dialect& dialect,
                            Holds holds);

}  // namespace bsp::graph
