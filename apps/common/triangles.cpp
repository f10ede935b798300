// Each pair of neighbours is kept once, at the vertex of lesser degree, so that even a hub has a short list. A triangle
// is then found once, from its least corner, which sends its list to the owners of the vertices in it.
#include "triangles.hpp"

#include <bsp/folds.hpp>
#include <bsp/graph/shuffle.hpp>

namespace apps {
namespace {

using bsp::graph::EdgeArray;
using bsp::graph::Graph;
using bsp::graph::LargeVector;
using bsp::graph::no_vertex;
using bsp::graph::Rows;
using bsp::graph::Slots;

/// The weight of an edge in the oriented graph has these bits for the edges of the files that it stands for.
constexpr int upwards = 1;
constexpr int downwards = 2;

Graph orient_by_degree(const Graph& graph, bool is_directed) {
  const Slots& slots = graph.slots();
  const Rows& out = graph.out();
  const auto first_slot = static_cast<std::uint32_t>(slots.own().begin);
  // Repeated edges count here, since any order is right as long as all peers agree on it.
  LargeVector<std::uint32_t> degrees(slots.size());
  for (const std::uint32_t slot : out.slots) ++degrees[slot];
  for (std::uint32_t place = 0; place < graph.size(); ++place)
    degrees[first_slot + place] += static_cast<std::uint32_t>(out[place].size());
  slots.fold(std::span(degrees), bsp::Sum{});
  slots.share(std::span(degrees));
  const auto produce = [&](const Graph::Emit& emit) {
    for (std::uint32_t source = first_slot; source < first_slot + graph.size(); ++source) {
      for (const std::uint32_t target : out[source - first_slot]) {
        if (source == target) continue;
        const bool rises = std::pair(degrees[source], source) < std::pair(degrees[target], target);
        emit(slots.number(rises ? source : target), slots.number(rises ? target : source),
             rises || !is_directed ? upwards : downwards);
      }
    }
  };
  const auto either = [](double one, double other) { return static_cast<int>(one) | static_cast<int>(other); };
  return graph.with_edges(produce, {.merge = either, .as_floats = true});
}

/// A vertex by its number, and a count that belongs to it.
struct Counted {
  std::uint32_t number;
  std::uint32_t count;
};

class TriangleCounter {
 public:
  explicit TriangleCounter(const Graph& oriented)
      : graph_(oriented),
        rows_(oriented.out()),
        first_slot_(static_cast<std::uint32_t>(oriented.slots().own().begin)),
        ways_(oriented.store().allocate<std::uint8_t>(rows_.slots.size())),
        links_of_edges_(oriented.store().allocate<std::uint32_t>(rows_.slots.size())),
        marks_(oriented.slots().size()),
        links_(marks_.size()) {
    for (std::size_t edge = 0; edge < ways_.size(); ++edge)
      ways_[edge] = rows_.weights[edge] == (upwards | downwards) ? 2 : 1;
    has_two_ways_ = graph_.peer().all_reduce(std::ranges::count(ways_, 2) != 0, std::logical_or{});
  }

  Neighbourhoods run() && {
    exchange_lists();
    const Slots& slots = graph_.slots();
    LargeVector<std::int64_t> neighbours(slots.size());
    for (std::size_t edge = 0; edge < rows_.slots.size(); ++edge) {
      links_[rows_.slots[edge]] += links_of_edges_[edge];
      ++neighbours[rows_.slots[edge]];
    }
    for (std::uint32_t place = 0; place < graph_.size(); ++place)
      neighbours[first_slot_ + place] += static_cast<std::int64_t>(rows_[place].size());
    slots.fold(std::span(links_), bsp::Sum{});
    slots.fold(std::span(neighbours), bsp::Sum{});
    bsp::graph::Shuffle<Credit> credits(graph_.peer(), [&](std::span<const Credit> some) {
      for (const auto [number, links] : some) links_[slots.find(number)] += links;
    });
    for (const Credit credit : credits_) credits.add(graph_.numbering().owner(credit.number), credit);
    credits.finish();
    const auto own = [&](const LargeVector<std::int64_t>& counts) {
      return std::vector(counts.begin() + first_slot_, counts.begin() + first_slot_ + graph_.size());
    };
    return {own(neighbours), own(links_)};
  }

 private:
  /// The links that this peer has found for a least corner that it has no slot for.
  struct Credit {
    std::uint32_t number;
    std::int64_t links;
  };

  /// A list is its vertex with its length, and then each neighbour with the number of ways between the two.
  void exchange_lists() {
    const Slots& slots = graph_.slots();
    bsp::graph::Shuffle<Counted> lists(graph_.peer(), [&](std::span<const Counted> some) {
      for (; !some.empty(); some = some.subspan(1 + some[0].count))
        close_triangles(some[0].number, some.subspan(1, some[0].count));
    });
    std::vector<Counted> list;
    for (std::uint32_t place = 0; place < graph_.size(); ++place) {
      if (rows_[place].size() < 2) continue;
      list = {{slots.number(first_slot_ + place), static_cast<std::uint32_t>(rows_[place].size())}};
      for (std::uint32_t edge = rows_.starts[place]; edge < rows_.starts[place + 1]; ++edge)
        list.push_back({slots.number(rows_.slots[edge]), ways_[edge]});
      for (int last = -1; const std::uint32_t slot : rows_[place]) {
        if (slots.owner(slot) != last) lists.add(last = slots.owner(slot), list);
      }
      graph_.peer().progress(place + 1, graph_.size());
    }
    lists.finish();
  }

  void close_triangles(std::uint32_t corner, std::span<const Counted> list) {
    const Slots& slots = graph_.slots();
    const auto mark = [&](bool is_on) {
      for (const auto [number, ways] : list) {
        if (const std::uint32_t slot = slots.find(number); slot != no_vertex)
          marks_[slot] = static_cast<std::uint8_t>(is_on ? ways : 0);
      }
    };
    mark(true);
    const bsp::Range own = graph_.numbering().own();
    const auto* middle = std::to_address(std::ranges::lower_bound(list, own.begin, {}, &Counted::number));
    const auto* const end = std::to_address(std::ranges::lower_bound(list, own.end, {}, &Counted::number));
    std::int64_t found = 0;
    for (; middle != end; ++middle) {
      if (end - middle > 1) rows_.prefetch(middle[1].number - own.begin);
      const std::size_t place = middle->number - own.begin;
      found += has_two_ways_ ? scan<true>(place, middle->count) : scan<false>(place, 1);
    }
    mark(false);
    if (const std::uint32_t slot = slots.find(corner); slot != no_vertex) {
      links_[slot] += found;
    } else if (found != 0) {
      credits_.push_back({corner, found});
    }
  }

  /// Finds the marked vertices in the list of the middle corner at `place`. Each corner gets the ways of the opposite
  /// side, and those of the least corner are returned. The third corner's are kept by edge, where the stores are in
  /// order.
  template <bool counts_ways>
  std::uint32_t scan(std::size_t place, std::uint32_t ways_to_middle) {
    const std::uint8_t* const marks = marks_.data();
    const std::uint32_t* const slots = rows_.slots.data();
    const std::uint8_t* const ways = ways_.data();
    std::uint32_t* const links_of_edges = links_of_edges_.data();
    std::uint32_t for_least = 0;
    std::uint32_t for_middle = 0;
    for (std::size_t edge = rows_.starts[place], end = rows_.starts[place + 1]; edge < end; ++edge) {
      const std::uint32_t mark = marks[slots[edge]];
      for_middle += mark;
      if constexpr (counts_ways) {
        const std::uint32_t closes = (mark + 1) / 2;
        for_least += closes * ways[edge];
        links_of_edges[edge] += closes * ways_to_middle;
      } else {
        links_of_edges[edge] += mark;
      }
    }
    links_[first_slot_ + place] += for_middle;
    return counts_ways ? for_least : for_middle;
  }

  const Graph& graph_;
  const Rows& rows_;
  std::uint32_t first_slot_;
  /// By edge.
  EdgeArray<std::uint8_t> ways_;
  EdgeArray<std::uint32_t> links_of_edges_;
  bool has_two_ways_ = false;
  /// By slot.
  LargeVector<std::uint8_t> marks_;
  LargeVector<std::int64_t> links_;
  std::vector<Credit> credits_;
};

}  // namespace

Neighbourhoods count_neighbourhoods(const Graph& graph, bool is_directed) {
  return TriangleCounter(orient_by_degree(graph, is_directed)).run();
}

}  // namespace apps
