#include "levels.hpp"

#include <numeric>

#include <bsp/folds.hpp>

#include "link_totals.hpp"

namespace louvain {
namespace {

using bsp::graph::Graph;
using bsp::graph::LargeVector;

/// Returns the places, sorted by their communities and otherwise in their order.
LargeVector<std::uint32_t> places_by_community(const Membership& membership, std::size_t communities) {
  LargeVector<std::uint32_t> next(communities + 1);
  for (const std::uint32_t community : membership) ++next[community + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  LargeVector<std::uint32_t> places(membership.size());
  for (std::uint32_t place = 0; place < places.size(); ++place) places[next[membership[place]]++] = place;
  return places;
}

/// Returns a graph with an edge between each two communities that touch.
Graph graph_of_communities(const Graph& graph, const Membership& membership, std::size_t communities) {
  const LargeVector<std::uint32_t> of_slots = graph.slots().spread<std::uint32_t>(membership);
  const LargeVector<std::uint32_t> places = places_by_community(membership, communities);
  LinkTotals links(communities);
  const auto produce = [&](const Graph::Emit& emit) {
    for (std::size_t at = 0; at < places.size(); ++at) {
      const std::uint32_t community = membership[places[at]];
      if (at + 4 < places.size()) graph.out().prefetch(places[at + 4]);
      links.add_row(graph.out(), places[at], bsp::graph::no_vertex, of_slots.data());
      if (at + 1 < places.size() && membership[places[at + 1]] == community) continue;
      links.drain([&](std::uint32_t other, double weight) {
        if (other != community) emit(community, other, weight);
      });
    }
  };
  return graph.with_new_vertices(graph.peer().split(communities).size(), produce, {.merge = std::plus{}});
}

}  // namespace

Level level_above(const Level& level, const Membership& membership) {
  bsp::Peer& peer = level.graph.peer();
  const std::size_t communities =
      peer.all_reduce(membership.empty() ? 0 : std::ranges::max(membership) + 1, bsp::Max{});
  LargeVector<double> strengths(communities);
  const std::size_t first = level.graph.numbering().own().begin;
  for (std::size_t place = 0; place < membership.size(); ++place)
    strengths[membership[place]] += level.strengths[first + place];
  peer.all_reduce(std::span(strengths), bsp::Sum{});
  return {graph_of_communities(level.graph, membership, communities), std::move(strengths)};
}

Membership followed_through(bsp::Peer& peer, std::span<const Membership> memberships) {
  if (memberships.size() == 1) return memberships.front();
  const Membership above = followed_through(peer, memberships.subspan(1));
  return bsp::graph::look_up<std::uint32_t>(bsp::graph::Numbering(peer, above.size()), above, memberships.front());
}

}  // namespace louvain
