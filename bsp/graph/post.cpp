#include <bsp/graph/detail/post.hpp>

namespace bsp::graph::detail {

Sources::Sources(const Graph& graph) : starts{0}, entries(graph.store().allocate<std::uint32_t>(graph.edge_count())) {
  const Rows& out = graph.out();
  // It holds the count of each slot's edges, and then the position of the next.
  LargeVector<std::uint32_t> next(graph.slots().size());
  for (const std::uint32_t slot : out.slots) ++next[slot];
  for (int owner = 0; owner < graph.peer().count(); ++owner) {
    std::vector<std::uint32_t> reached;
    const Range slots = graph.slots().of(owner);
    for (auto slot = static_cast<std::uint32_t>(slots.begin); slot < slots.end; ++slot) {
      if (next[slot] == 0) continue;
      reached.push_back(place_in(owner, graph, slot));
      const std::uint32_t start = starts.back();
      starts.push_back(start + std::exchange(next[slot], start));
    }
    places.emplace_back(std::move(reached));
  }
  for (std::uint32_t place = 0; place < graph.size(); ++place) {
    for (const std::uint32_t slot : out[place]) entries[next[slot]++] = place;
  }
}

}  // namespace bsp::graph::detail
