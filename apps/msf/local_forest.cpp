// Kruskal's method in passes. Each sorts only the lightest of the edges that still join two trees, so most edges are
// never sorted, and the memory follows the number of vertices.
#include "local_forest.hpp"

#include "../common/slot_sets.hpp"

namespace msf {
namespace {

using bsp::graph::Graph;
using bsp::graph::LargeVector;

/// Puts the lightest edges between two trees into `found`. Returns false if those are not all.
bool find_lightest(const Graph& graph, std::span<const std::uint32_t> trees, LargeVector<Edge>& found) {
  const std::size_t wanted = trees.size();
  const bsp::graph::Rows& rows = graph.out();
  Edge limit{HUGE_VAL, bsp::graph::no_vertex, 0};
  bool has_all = true;
  found.clear();
  found.reserve(2 * wanted);
  for (std::uint32_t place = 0; place < graph.size(); ++place) {
    const auto source = static_cast<std::uint32_t>(graph.slots().own().begin + place);
    for (std::uint32_t edge = rows.starts[place]; edge < rows.starts[place + 1]; ++edge) {
      const std::uint32_t target = rows.slots[edge];
      const Edge offer{rows.weights[edge], std::min(source, target), std::max(source, target)};
      if (limit < offer || trees[source] == trees[target]) continue;
      found.push_back(offer);
      if (found.size() < 2 * wanted) continue;
      std::nth_element(found.begin(), found.begin() + static_cast<std::ptrdiff_t>(wanted - 1), found.end());
      found.resize(wanted);
      limit = found.back();
      has_all = false;
    }
  }
  return has_all;
}

/// The ends of its edges are slots, which have the order of the numbers.
std::vector<Edge> own_forest(const Graph& graph) {
  apps::SlotSets trees(graph.slots().size());
  std::vector<Edge> forest;
  LargeVector<Edge> lightest;
  for (bool is_last = false; !is_last;) {
    is_last = find_lightest(graph, trees.roots(), lightest);
    std::sort(lightest.begin(), lightest.end());
    for (const Edge& edge : lightest) {
      if (trees.join(edge.lesser, edge.greater)) forest.push_back(edge);
    }
  }
  return forest;
}

/// A collective that tells, for each edge of `forest`, whether it is on a branch that no other peer's forest touches.
/// It finds them by cutting off leaves for as long as there are any.
std::vector<bool> find_branches(const bsp::graph::Slots& slots, std::span<const Edge> forest) {
  LargeVector<std::uint32_t> degrees(slots.size());
  // The positions of a slot's edges are joined by XOR, so a leaf has the position of its one edge.
  LargeVector<std::uint32_t> positions(slots.size());
  for (std::uint32_t at = 0; at < forest.size(); ++at) {
    for (const std::uint32_t end : {forest[at].lesser, forest[at].greater}) {
      ++degrees[end];
      positions[end] ^= at;
    }
  }
  LargeVector<std::uint8_t> is_shared(slots.size(), 1);
  const bsp::Range own = slots.own();
  std::fill_n(is_shared.data() + own.begin, own.size(), 0);
  slots.collect<std::uint32_t>(degrees, [&](std::size_t slot, std::uint32_t elsewhere) {
    if (elsewhere != 0) is_shared[slot] = 1;
  });

  std::vector<bool> is_branch(forest.size());
  for (std::size_t start = own.begin; start < own.end; ++start) {
    for (std::size_t leaf = start; degrees[leaf] == 1 && is_shared[leaf] == 0;) {
      const std::uint32_t at = positions[leaf];
      is_branch[at] = true;
      degrees[leaf] = 0;
      leaf ^= forest[at].lesser ^ forest[at].greater;
      --degrees[leaf];
      positions[leaf] ^= at;
    }
  }
  return is_branch;
}

}  // namespace

LocalForests local_forests(const Graph& graph) {
  const bsp::graph::Slots& slots = graph.slots();
  const std::vector<Edge> forest = own_forest(graph);
  const std::vector<bool> is_branch = find_branches(slots, forest);
  std::vector<Edge> settled;
  std::vector<Edge> open;
  for (std::size_t at = 0; at < forest.size(); ++at) {
    const auto [weight, lesser, greater] = forest[at];
    (is_branch[at] ? settled : open).push_back({weight, slots.number(lesser), slots.number(greater)});
  }
  const auto produce = [&](const Graph::Emit& emit) {
    for (const auto [weight, lesser, greater] : open) emit(lesser, greater, weight);
  };
  return {std::move(settled), graph.with_new_vertices(graph.size(), produce, {.both_ways = true})};
}

}  // namespace msf
