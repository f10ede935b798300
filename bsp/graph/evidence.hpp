// What the top of a file shows before its layout is settled: whether its vertices have names, and whether it is a
// graph.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// What a file calls its vertices. Of several files, the one that comes latest here decides for all.
enum class Naming : std::uint8_t {
  unknown,
  /// It has one line of words, which may as well be the header of an empty part.
  perhaps_names,
  numbers,
  names
};

/// A few names among numbers are taken for mistakes, so they give Naming::numbers.
Naming find_naming(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds,
                   Reading reading);

/// Returns true if the file says that it is a graph, by its header, its comments or its names, so that reading it as a
/// matrix would lose something.
bool is_evidently_graph(const TextSplit& split);

}  // namespace bsp::graph
