// In rows that are oriented by degree, a triangle is found once, from its least corner. That corner sends its row to
// the owners of the vertices in it, and they look for their own rows' vertices in it.
#include "triangles.hpp"

#include <bsp/folds.hpp>
#include <bsp/graph/shuffle.hpp>

#include "orientation.hpp"

namespace apps {
namespace {

using bsp::graph::EdgeArray;
using bsp::graph::Graph;
using bsp::graph::LargeVector;
using bsp::graph::no_vertex;
using bsp::graph::Rows;
using bsp::graph::Slots;

/// A vertex by its number, and a count that belongs to it.
struct Counted {
  std::uint32_t number;
  std::uint32_t count;
};

class TriangleCounter {
 public:
  TriangleCounter(const Graph& graph, const OrientedRows& oriented)
      : graph_(graph),
        rows_(oriented.rows),
        first_slot_(static_cast<std::uint32_t>(graph.slots().own().begin)),
        ways_(oriented.ways.first(rows_.slots.size())),
        links_of_edges_(graph.store().allocate<std::uint32_t>(rows_.slots.size())),
        has_two_ways_(graph.peer().all_reduce(std::ranges::find(ways_, 2) != ways_.end(), std::logical_or{})),
        marks_(graph.slots().size()),
        links_(marks_.size()) {}

  Neighbourhoods run() && {
    pass_rows();
    const Slots& slots = graph_.slots();
    LargeVector<std::uint32_t> neighbours(slots.size());
    for (std::size_t edge = 0; edge < rows_.slots.size(); ++edge) {
      links_[rows_.slots[edge]] += links_of_edges_[edge];
      ++neighbours[rows_.slots[edge]];
    }
    for (std::uint32_t place = 0; place < graph_.size(); ++place)
      neighbours[first_slot_ + place] += static_cast<std::uint32_t>(rows_[place].size());
    slots.fold(std::span(links_), bsp::Sum{});
    slots.fold(std::span(neighbours), bsp::Sum{});
    const auto own_part = [&]<class T>(LargeVector<T>& counts) {
      const auto kept = std::make_shared<LargeVector<T>>(std::move(counts));
      return bsp::Array<T>::view_of(kept, std::span(*kept).subspan(first_slot_, graph_.size()));
    };
    return {own_part(neighbours), own_part(links_)};
  }

 private:
  /// On its way, a row is its vertex with its length, and then each neighbour with the number of ways between the two.
  void pass_rows() {
    const Slots& slots = graph_.slots();
    bsp::graph::Shuffle<Counted> lists(graph_.peer(), [&](std::span<const Counted> some) {
      for (; !some.empty(); some = some.subspan(1 + some[0].count))
        take_row(some[0].number, some.subspan(1, some[0].count));
    });
    std::vector<Counted> list;
    for (std::uint32_t place = 0; place < graph_.size(); ++place) {
      constexpr std::uint32_t places_between_reports = 1024;
      if (place % places_between_reports == 0) graph_.peer().progress(place, graph_.size());
      const std::span<const std::uint32_t> row = rows_[place];
      if (row.size() < 2) continue;
      const std::uint8_t* const ways = ways_.data() + rows_.starts[place];
      close_triangles(first_slot_ + place, row, ways);
      if (is_own(row.front()) && is_own(row.back())) continue;
      list = {{slots.number(first_slot_ + place), static_cast<std::uint32_t>(row.size())}};
      for (std::size_t at = 0; at < row.size(); ++at) list.push_back({slots.number(row[at]), ways[at]});
      for (int last = -1; const std::uint32_t slot : row) {
        if (!is_own(slot) && slots.owner(slot) != last) lists.add(last = slots.owner(slot), list);
      }
    }
    lists.finish();
  }

  [[nodiscard]] bool is_own(std::uint32_t slot) const { return slot - first_slot_ < graph_.size(); }

  /// Its corner is a neighbour of one of this peer's vertices, so it has a slot. A vertex without one closes nothing.
  void take_row(std::uint32_t corner, std::span<const Counted> list) {
    taken_slots_.clear();
    taken_ways_.clear();
    for (const auto [number, ways] : list) {
      const std::uint32_t slot = graph_.slots().find(number);
      if (slot == no_vertex) continue;
      taken_slots_.push_back(slot);
      taken_ways_.push_back(static_cast<std::uint8_t>(ways));
    }
    close_triangles(graph_.slots().find(corner), taken_slots_, taken_ways_.data());
  }

  /// Counts the triangles of the least corner with that `row` whose middle corner is one of this peer's vertices.
  void close_triangles(std::uint32_t corner, std::span<const std::uint32_t> row, const std::uint8_t* ways) {
    std::uint8_t* const marks = marks_.data();
    for (std::size_t at = 0; at < row.size(); ++at) marks[row[at]] = ways[at];
    std::int64_t found = 0;
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (!is_own(row[at])) continue;
      if (row.size() - at > least_worth_a_prefetch && is_own(row[at + 1])) rows_.prefetch(row[at + 1] - first_slot_);
      const std::size_t place = row[at] - first_slot_;
      found += has_two_ways_ ? scan<true>(place, ways[at]) : scan<false>(place, 1);
    }
    for (const std::uint32_t slot : row) marks[slot] = 0;
    links_[corner] += found;
  }

  /// Finds the marked vertices in the row of the middle corner at `place`. Each corner gets the ways of the opposite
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

  static constexpr std::size_t least_worth_a_prefetch = 2;

  const Graph& graph_;
  const Rows& rows_;
  std::uint32_t first_slot_;
  /// By edge.
  std::span<const std::uint8_t> ways_;
  EdgeArray<std::uint32_t> links_of_edges_;
  bool has_two_ways_;
  /// By slot.
  LargeVector<std::uint8_t> marks_;
  LargeVector<std::int64_t> links_;
  /// The row that has last come from another peer.
  std::vector<std::uint32_t> taken_slots_;
  std::vector<std::uint8_t> taken_ways_;
};

}  // namespace

Neighbourhoods count_neighbourhoods(const Graph& graph, bool is_directed) {
  const OrientedRows oriented = orient_by_degree(graph, is_directed);
  return TriangleCounter(graph, oriented).run();
}

}  // namespace apps
