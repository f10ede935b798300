#include "orientation.hpp"

namespace apps {
namespace {

using bsp::graph::Graph;
using bsp::graph::LargeVector;

/// Picks the neighbours that stand above a vertex, by their degrees and then by their slots.
class Ranking {
 public:
  /// Repeated edges count towards a degree, since any order is right as long as all peers agree on it.
  Ranking(const Graph& graph, bool is_directed) : degrees_(graph.slots().size()) {
    std::uint32_t* const own = degrees_.data() + graph.slots().own().begin;
    for (std::uint32_t place = 0; place < graph.size(); ++place)
      own[place] = static_cast<std::uint32_t>(graph.out()[place].size() + (is_directed ? graph.in()[place].size() : 0));
    graph.slots().share(std::span(degrees_));
  }

  /// Returns those of `neighbours` that stand above `slot`, each once and in order. They lie in `room`.
  std::span<const std::uint32_t> above(std::uint32_t slot, std::span<const std::uint32_t> neighbours,
                                       std::vector<std::uint32_t>& room) const {
    if (room.size() < neighbours.size()) room.resize(neighbours.size());
    const std::uint64_t own_rank = rank_of(slot);
    std::uint32_t* end = room.data();
    for (const std::uint32_t neighbour : neighbours) {
      *end = neighbour;
      end += rank_of(neighbour) > own_rank ? 1 : 0;
    }
    if (std::adjacent_find(room.data(), end, std::greater_equal()) == end) return {room.data(), end};
    std::sort(room.data(), end);
    return {room.data(), std::unique(room.data(), end)};
  }

 private:
  [[nodiscard]] std::uint64_t rank_of(std::uint32_t slot) const { return std::uint64_t{degrees_[slot]} << 32 | slot; }

  LargeVector<std::uint32_t> degrees_;
};

}  // namespace

OrientedRows orient_by_degree(const Graph& graph, bool is_directed) {
  const Ranking ranking(graph, is_directed);
  const bsp::graph::Rows& out = graph.out();
  const bsp::graph::Rows& in = graph.in();
  // The pages that stay unused take no memory.
  const std::size_t most = out.slots.size() + (is_directed ? in.slots.size() : 0);
  if (most >= UINT32_MAX) throw bsp::InputError("a peer holds at most 2^32 - 1 ends of edges; use more peers");
  const auto slots = graph.store().allocate<std::uint32_t>(most);
  const auto ways = graph.store().allocate<std::uint8_t>(most);
  const auto starts = graph.store().allocate<std::uint32_t>(graph.size() + std::size_t{1});

  std::array<std::vector<std::uint32_t>, 2> rooms;
  std::uint32_t count = 0;
  for (std::uint32_t place = 0; place < graph.size(); ++place) {
    const auto slot = static_cast<std::uint32_t>(graph.slots().own().begin + place);
    const std::span<const std::uint32_t> targets = ranking.above(slot, out[place], rooms[0]);
    std::span<const std::uint32_t> sources;
    if (is_directed) sources = ranking.above(slot, in[place], rooms[1]);
    const auto add = [&](std::uint32_t neighbour, bool is_mutual) {
      slots[count] = neighbour;
      ways[count++] = is_mutual ? 2 : 1;
    };
    auto source = sources.begin();
    for (const std::uint32_t target : targets) {
      for (; source != sources.end() && *source < target; ++source) add(*source, false);
      const bool is_mutual = source != sources.end() && *source == target;
      if (is_mutual) ++source;
      add(target, is_mutual);
    }
    for (; source != sources.end(); ++source) add(*source, false);
    starts[place + 1] = count;
  }
  return {{starts.frozen(), slots.frozen(count), {}}, ways};
}

}  // namespace apps
