#pragma once

#include <bsp/graph/topology.hpp>

namespace sssp {

/// A collective that returns the distance of each slot from `source`, which is right for this peer's own. It holds the
/// job's loop of rounds. No weight may be negative.
bsp::graph::LargeVector<double> find_distances(const bsp::graph::Graph& graph, bsp::graph::VertexId source);

}  // namespace sssp
