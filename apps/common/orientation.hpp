// Each pair of neighbours once, at the vertex of lesser degree, so that even a hub has a short row.
#pragma once

#include <bsp/graph/topology.hpp>

namespace apps {

struct OrientedRows {
  /// The rows hold the slots of the graph that they were made from, each once and in order. They have no weights.
  bsp::graph::Rows rows;
  /// By edge, 2 if the two vertices of a directed graph have an edge each way, and otherwise 1.
  bsp::graph::EdgeArray<std::uint8_t> ways;
};

/// A collective that leaves out loops and repeated edges. The graph must have its in-edges, as a symmetric one does.
OrientedRows orient_by_degree(const bsp::graph::Graph& graph, bool is_directed);

}  // namespace apps
