// Texts that describe a graph in another way, and that would give a wrong graph if they were read as edges.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// Throws InputError, naming the format, if `line` is the header of one such as Pajek, DIMACS or GML.
void refuse_other_formats(const GraphText& file, std::string_view line);

/// Throws InputError if the file, whose first line of numbers is `line`, may be METIS or an adjacency matrix, or if
/// that line may count the vertices and the edges. It stops reading at the first evidence to the contrary.
void question_first_numbers(const GraphText& file, std::string_view line, const io::delimited::Dialect& dialect,
                            Holds holds);

}  // namespace bsp::graph
