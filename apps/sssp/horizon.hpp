#pragma once

#include <bsp/graph/topology.hpp>

#include "bucket_queue.hpp"

namespace sssp {

/// A distance at which a search of a dense undirected graph stops making offers for a while.
///
/// Most edges of such a graph belong to vertices that are reached at nearly the same distance, and nearly all of their
/// offers are in vain. So the search makes only the short ones while it settles those vertices. The remaining vertices
/// have few edges, and then look for their best offers themselves. A search has a horizon at most once.
class Horizon {
 public:
  /// A collective, in which each peer gives the median of its weights. A graph that is directed or sparse never gets a
  /// horizon.
  static Horizon plan(const bsp::graph::Graph& graph, double typical_weight);

  /// Call it with the same values in all peers after each round: the most edges that one has followed, and the least
  /// distance that is yet to be visited.
  void after_round(std::uint64_t followed, double least);

  /// Returns the distance below which a vertex at `distance` must make its offers, or infinity if it must make all.
  [[nodiscard]] double limit_for(double distance) const { return distance < distance_ ? distance_ : HUGE_VAL; }
  /// Returns true if there is a horizon, and a search that has come to `least` has reached it.
  [[nodiscard]] bool is_reached(double least) const { return distance_ != HUGE_VAL && least >= distance_; }

  /// A collective that ends the horizon, and makes up for the offers that were left out by lowering `distances`, which
  /// is by slot, and by adding to `queue`. No offer may be on its way between peers.
  void lift(const bsp::graph::Graph& graph, std::span<double> distances, BucketQueue& queue);

  auto fields() { return std::tie(edges_before_, depth_, distance_); }

 private:
  /// The number of edges to follow before the horizon is set, or infinity if it will not be.
  double edges_before_ = HUGE_VAL;
  /// How far ahead of the search it is then set.
  double depth_ = 0;
  /// It is infinity while there is no horizon.
  double distance_ = HUGE_VAL;
};

}  // namespace sssp
