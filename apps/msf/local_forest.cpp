// Kruskal's method in passes. Each sorts only the lightest of the edges that still join two trees, so most edges are
// never sorted, and the memory follows the number of vertices.
#include "local_forest.hpp"

#include "../common/slot_sets.hpp"

namespace msf {
namespace {

using bsp::graph::Graph;

/// Equal weights are told apart by their ends, as slots, which have the order of the ids.
struct SlotEdge {
  double weight;
  std::uint32_t lesser;
  std::uint32_t greater;

  bool operator<(const SlotEdge& other) const {
    return weight != other.weight ? weight < other.weight
                                  : std::pair(lesser, greater) < std::pair(other.lesser, other.greater);
  }
};

/// Puts the lightest edges between two trees into `found`. Returns false if those are not all.
bool find_lightest(const Graph& graph, std::span<const std::uint32_t> trees, bsp::graph::LargeVector<SlotEdge>& found) {
  const std::size_t wanted = trees.size();
  const bsp::graph::Rows& rows = graph.out();
  SlotEdge limit{HUGE_VAL, bsp::graph::no_vertex, 0};
  bool has_all = true;
  found.clear();
  found.reserve(2 * wanted);
  for (std::uint32_t place = 0; place < graph.size(); ++place) {
    const auto source = static_cast<std::uint32_t>(graph.slots().own().begin + place);
    for (std::uint32_t edge = rows.starts[place]; edge < rows.starts[place + 1]; ++edge) {
      const std::uint32_t target = rows.slots[edge];
      const SlotEdge offer{rows.weights[edge], std::min(source, target), std::max(source, target)};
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

std::vector<SlotEdge> own_forest(const Graph& graph) {
  apps::SlotSets trees(graph.slots().size());
  std::vector<SlotEdge> forest;
  bsp::graph::LargeVector<SlotEdge> lightest;
  for (bool is_last = false; !is_last;) {
    is_last = find_lightest(graph, trees.roots(), lightest);
    std::sort(lightest.begin(), lightest.end());
    for (const SlotEdge& edge : lightest) {
      if (trees.join(edge.lesser, edge.greater)) forest.push_back(edge);
    }
  }
  return forest;
}

}  // namespace

Graph keep_local_forests(const Graph& graph) {
  const std::vector<SlotEdge> forest = own_forest(graph);
  const auto produce = [&](const Graph::Emit& emit) {
    for (const auto [weight, lesser, greater] : forest)
      emit(graph.slots().number(lesser), graph.slots().number(greater), weight);
  };
  return graph.with_edges(produce, {.both_ways = true});
}

}  // namespace msf
