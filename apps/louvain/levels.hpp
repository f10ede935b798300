// The graphs of the Louvain method, each of which has a vertex for every community of the one before it.
#pragma once

#include <bsp/graph/topology.hpp>

namespace louvain {

/// The community of each of a peer's vertices, by place. The communities of all peers count from 0 without a gap.
using Membership = std::vector<std::uint32_t>;

struct Level {
  /// Above the first level it has no loops, since they do not affect any move.
  bsp::graph::Graph graph;
  /// By number, the weight of the edges of every vertex. A loop counts twice, as it has two ends.
  bsp::graph::LargeVector<double> strengths;
};

/// A collective that returns the level of the communities of `level`.
Level level_above(const Level& level, const Membership& membership);

/// A collective that returns the community at the last level of each of this peer's vertices at the first.
Membership followed_through(bsp::Peer& peer, std::span<const Membership> memberships);

}  // namespace louvain
