// Counting the edges between the neighbours of each vertex, which is the work of both `triangles` and `lcc`.
#pragma once

#include <bsp/graph/topology.hpp>

namespace apps {

/// For each of a peer's vertices, by place. Loops and repeated edges do not count.
struct Neighbourhoods {
  /// The vertices that it has an edge to or from.
  bsp::Array<std::uint32_t> neighbours;
  /// The edges between those.
  bsp::Array<std::int64_t> links;
};

/// A collective. If `is_directed`, two neighbours with an edge each way have two links, and otherwise they have one.
/// The graph must have its in-edges, as a symmetric one does.
Neighbourhoods count_neighbourhoods(const bsp::graph::Graph& graph, bool is_directed);

}  // namespace apps
