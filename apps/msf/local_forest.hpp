#pragma once

#include <bsp/graph/topology.hpp>

namespace msf {

/// Equal weights are told apart by their ends, so that a graph has only one minimum spanning forest.
struct Edge {
  double weight;
  std::uint32_t lesser;
  std::uint32_t greater;

  bool operator<(const Edge& other) const {
    return weight != other.weight ? weight < other.weight
                                  : std::pair(lesser, greater) < std::pair(other.lesser, other.greater);
  }
};

/// The minimum spanning forest of a graph consists of the `settled` edges of all peers and the forest of `open`.
struct LocalForests {
  /// Their ends are the numbers of the vertices.
  std::vector<Edge> settled;
  /// It is symmetric, and its ids are the numbers of the vertices.
  bsp::graph::Graph open;
};

/// A collective that does as much as each peer can do alone.
///
/// An edge that is the heaviest of a cycle is in no minimum forest, so each peer keeps only the forest of its own
/// edges. A branch of that forest which no other peer's forest touches is on no cycle any more, and so it is settled.
LocalForests local_forests(const bsp::graph::Graph& graph);

}  // namespace msf
