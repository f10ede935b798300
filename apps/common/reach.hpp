#pragma once

#include <bsp/folds.hpp>
#include <bsp/graph/results.hpp>

namespace apps {

/// A collective that says how many vertices have a distance other than `unreached`, and how far the farthest is.
/// `word_farthest` turns the greatest distance into the words that end the summary.
template <class Distance, class Word>
void say_reach(const bsp::graph::Graph& graph, std::span<const Distance> distances, Distance unreached,
               bsp::graph::Results& results, Word word_farthest) {
  std::int64_t reached = 0;
  Distance farthest = 0;
  for (const Distance distance : distances) {
    if (distance == unreached) continue;
    ++reached;
    farthest = std::max(farthest, distance);
  }
  reached = graph.peer().all_reduce(reached, bsp::Sum{});
  farthest = graph.peer().all_reduce(farthest, bsp::Max{});
  results.say("{} of {} vertices are reached; the farthest is {}", reached, graph.vertex_count(),
              word_farthest(farthest));
  results.add_figure("reached", static_cast<double>(reached));
  results.add_figure("farthest", static_cast<double>(farthest));
}

}  // namespace apps
