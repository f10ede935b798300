#pragma once

#include <bsp/graph/topology.hpp>

namespace msf {

/// A collective that returns a symmetric graph with the same minimum spanning forest and far fewer edges.
///
/// An edge that is the heaviest of a cycle is in no such forest, so each peer keeps only the forest of its own edges.
bsp::graph::Graph keep_local_forests(const bsp::graph::Graph& graph);

}  // namespace msf
