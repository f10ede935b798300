/// \file
/// Breadth-first traversal, a level at a time:
///
///     bsp::graph::Frontier frontier(graph);
///     if (const auto place = graph.ids().find(source)) frontier.add(*place);
///     for (const int level : peer.rounds(INT_MAX, frontier, hops)) {
///       if (!traverse(frontier, [&](std::uint32_t place) { hops[place] = level; })) break;
///     }
#pragma once

#include <bsp/graph/topology.hpp>

namespace bsp::graph {

/// The vertices that a traversal has just reached, and the memory of all that it has reached before. It can be a part
/// of the state of Peer::rounds().
///
/// A small frontier pushes along its edges. If the graph has_in(), the vertices that are left pull from a large one,
/// each until it finds one edge from it, which spares most edges of a social or a web graph. The result is the same.
class Frontier {
 public:
  /// A collective that makes an empty frontier. The graph must outlive it.
  explicit Frontier(const Graph& graph);

  /// Adds one of this peer's vertices, unless it has been reached before. Call it only before the first level.
  void add(std::uint32_t place);
  /// Returns this peer's vertices in the frontier, in no particular order.
  [[nodiscard]] std::span<const std::uint32_t> places() const { return places_; }
  /// Takes the vertices for which `stays(place)` is false out of the frontier. They still count as reached.
  template <class Predicate>
  void keep_if(Predicate stays) {
    std::erase_if(places_, [&](std::uint32_t place) { return !stays(place); });
  }
  /// A collective that replaces the frontier by those of its neighbours that have not been reached. It returns false,
  /// in every peer, if the frontier was empty in all of them.
  bool advance();

  /// Saves it in a checkpoint.
  void save(Writer& out) const;
  /// Restores it from a checkpoint.
  void restore(Reader& in);

 private:
  enum class Mark : std::uint8_t { unreached, reached, in_frontier };

  [[nodiscard]] bool should_pull();
  bool push();
  bool pull();

  const Graph* graph_;
  /// By slot. A ghost that is marked as unreached may have been reached by another peer.
  LargeVector<Mark> marks_;
  std::vector<std::uint32_t> places_;
  std::vector<std::uint32_t> next_;
  std::uint64_t total_edges_ = 0;
  std::uint64_t largest_degree_ = 0;
  /// All peers agree on these. The frontier has at most `size_bound_` vertices.
  std::uint64_t size_bound_ = UINT32_MAX;
  bool was_pulling_ = false;
};

/// A collective that calls `visit(place)` for each of this peer's vertices in the frontier, and then advances it by one
/// level. If `visit` returns a bool, then false ends the traversal at that vertex. The call returns false, in every
/// peer, once there was no vertex to go on from.
template <class Visit>
bool traverse(Frontier& frontier, Visit visit) {
  if constexpr (std::same_as<std::invoke_result_t<Visit&, std::uint32_t>, bool>) {
    frontier.keep_if(visit);
  } else {
    for (const std::uint32_t place : frontier.places()) visit(place);
  }
  return frontier.advance();
}

}  // namespace bsp::graph
