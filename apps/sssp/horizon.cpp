#include "horizon.hpp"

#include <bsp/folds.hpp>

namespace sssp {
namespace {

/// Gives each vertex at `places` the best offer of its neighbours, whose distances must have been shared.
template <class Weights>
void pull_offers(const bsp::graph::Graph& graph, Weights weights, std::span<const std::uint32_t> places,
                 std::span<double> distances, BucketQueue& queue) {
  const bsp::graph::Rows& rows = graph.out();
  const auto own = distances.subspan(graph.slots().own().begin);
  for (std::size_t at = 0; at < places.size(); ++at) {
    if (at + 16 < places.size()) rows.prefetch(places[at + 16]);
    if (at + 6 < places.size()) {
      for (const std::uint32_t slot : rows[places[at + 6]]) __builtin_prefetch(&distances[slot]);
    }
    const std::uint32_t place = places[at];
    double best = HUGE_VAL;
    double farthest = 0;
    for (std::size_t edge = rows.starts[place]; edge < rows.starts[place + 1]; ++edge) {
      best = std::min(best, distances[rows.slots[edge]] + weights[edge]);
      farthest = std::max(farthest, distances[rows.slots[edge]]);
    }
    if (best >= own[place]) continue;
    own[place] = best;
    // A vertex has nothing to offer to neighbours that are all as near as itself.
    if (best < farthest) queue.push({best, place});
  }
}

}  // namespace

Horizon Horizon::plan(const bsp::graph::Graph& graph, double typical_weight) {
  // In a sparser graph, too few edges would be left out to pay for a pass over the vertices.
  constexpr std::uint64_t least_mean_degree = 16;
  // A search that has followed this share of the edges has usually found the dense part.
  constexpr double share_before = 1.0 / 256;
  const std::uint64_t edges = graph.peer().all_reduce(std::uint64_t{graph.edge_count()}, bsp::Sum{});
  if (!graph.is_symmetric() || edges <= least_mean_degree * graph.vertex_count()) return {};
  const double mean_degree = static_cast<double>(edges) / static_cast<double>(graph.vertex_count());
  Horizon horizon;
  horizon.edges_before_ = share_before * static_cast<double>(edges) / graph.peer().count();
  // With evenly spread weights, the average vertex has four edges that are shorter than this.
  horizon.depth_ = 8 * graph.peer().all_reduce(typical_weight, bsp::Min{}) / mean_degree;
  return horizon;
}

void Horizon::after_round(std::uint64_t followed, double least) {
  edges_before_ -= static_cast<double>(followed);
  if (edges_before_ >= 0) return;
  edges_before_ = HUGE_VAL;
  distance_ = least + depth_;
}

void Horizon::lift(const bsp::graph::Graph& graph, std::span<double> distances, BucketQueue& queue) {
  const double horizon = std::exchange(distance_, HUGE_VAL);
  const bsp::graph::Rows& rows = graph.out();
  const auto own = distances.subspan(graph.slots().own().begin, graph.size());
  std::vector<std::uint32_t> beyond(own.size());
  std::size_t count = 0;
  std::int64_t excess_of_edges_beyond = 0;
  for (std::uint32_t place = 0; place < own.size(); ++place) {
    const std::int64_t is_beyond = own[place] >= horizon ? 1 : 0;
    beyond[count] = place;
    count += static_cast<std::size_t>(is_beyond);
    excess_of_edges_beyond += (2 * is_beyond - 1) * std::ssize(rows[place]);
  }
  if (graph.peer().all_reduce(excess_of_edges_beyond, bsp::Sum{}) < 0) {
    graph.slots().share(distances);
    beyond.resize(count);
    rows.weights.visit([&](auto weights) { pull_offers(graph, weights, beyond, distances, queue); });
    return;
  }
  // The horizon fell short of the dense part, so it is less work to visit the vertices before it again.
  for (std::uint32_t place = 0; place < own.size(); ++place) {
    if (own[place] < horizon) queue.push({own[place], place});
  }
}

}  // namespace sssp
