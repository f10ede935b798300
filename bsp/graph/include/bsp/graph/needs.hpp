#pragma once

#include <bsp/graph/input.hpp>
#include <bsp/graph/topology.hpp>

namespace bsp::graph {

/// What an algorithm needs of the graph that is loaded for it.
struct Needs {
  /// Whether weights are read, and which are refused.
  EdgeRules rules{};
  /// Which edges each vertex gets. With `--undirected`, all but Direction::either_way give a symmetric graph.
  Direction direction = Direction::out;
  /// The bytes that the algorithm takes for each slot. The job is refused if they exceed `--memory`.
  std::size_t bytes_for_a_slot = 16;
  /// The bytes that it takes in every peer for each vertex of the whole graph.
  std::size_t bytes_for_every_vertex = 0;
};

}  // namespace bsp::graph
