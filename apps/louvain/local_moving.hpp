#pragma once

#include "levels.hpp"

namespace louvain {

struct Communities {
  Membership membership;
  /// About how much the moves have added to the modularity.
  double gain = 0;
};

/// A collective that starts with each vertex alone, and moves vertices to the communities of their neighbours for as
/// long as that adds to the modularity.
Communities move_vertices(const Level& level, double resolution, std::uint64_t seed);

}  // namespace louvain
