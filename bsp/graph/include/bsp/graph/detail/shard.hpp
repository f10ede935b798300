#pragma once

#include <span>
#include <vector>

#include <bsp/graph/detail/large_vector.hpp>
#include <bsp/graph/input.hpp>

namespace bsp::graph::detail {

class EdgeBuffer;
struct EdgeChunk;

/// Compressed sparse rows: row r holds `entries[starts[r]]` up to `entries[starts[r + 1]]`.
struct Rows {
  LargeVector<std::uint32_t> starts{0};
  LargeVector<std::uint32_t> entries;

  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t row) const {
    return {entries.data() + starts[row], entries.data() + starts[row + 1]};
  }
};

/// One peer's vertices and their out-edges. Peers own runs of ids that are balanced by edges, and a vertex's edges keep
/// the order of the files.
///
/// An edge leads to a slot. There is one for each vertex, here or elsewhere, that any of this peer's edges reach, in
/// the order of the ids, so the messages for one vertex can be combined in an array.
class Shard {
 public:
  /// A collective of a few supersteps. Throws InputError.
  Shard(Peer& peer, const GraphInput& input, EdgeRules rules);

  /// Of the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return first_indices_.back(); }
  /// The peer that has the vertex, if any does.
  [[nodiscard]] int owner(VertexId id) const;
  [[nodiscard]] bool would_own(VertexId id) const { return owner(id) == self_; }
  /// Its place among this peer's vertices.
  [[nodiscard]] std::optional<std::uint32_t> find(VertexId id) const;

  /// This peer's vertices, in order.
  [[nodiscard]] std::span<const VertexId> ids() const { return ids_; }
  /// For each of them, the slots of its edges.
  [[nodiscard]] const Rows& edges() const { return edges_; }
  [[nodiscard]] std::span<const std::uint32_t> targets() const { return edges_.entries; }
  /// By edge. Empty unless the rules ask for them.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  /// How many of this peer's vertices have an edge.
  [[nodiscard]] std::size_t source_count() const { return source_count_; }

  [[nodiscard]] std::span<const VertexId> slot_ids() const { return slot_ids_; }
  /// The slots of a peer's vertices, and their places among that peer's.
  [[nodiscard]] Range slots_of(int peer) const { return {first_slots_[peer], first_slots_[peer + 1]}; }
  [[nodiscard]] const Array<std::uint32_t>& places() const { return places_; }
  /// For each slot, the vertices here with an edge to it, in order. It is built at first use.
  const Rows& sources();

 private:
  struct Placement;

  void choose_owners(Peer& peer, const EdgeBuffer& read, std::span<const std::uint32_t> sorted);
  LargeVector<Placement> number_vertices(Peer& peer, const EdgeBuffer& read, std::span<const std::uint32_t> sorted);
  void send_edges(Peer& peer, const EdgeChunk& chunk, std::span<Placement> placements, const EdgeRules& rules) const;
  void move_edges(Peer& peer, EdgeBuffer& read, LargeVector<Placement> placements, EdgeRules rules);
  void make_slots(Peer& peer);

  int self_;
  /// The least id of each peer but the first.
  std::vector<VertexId> boundaries_;
  /// Vertices are numbered over all peers. These are each peer's first, and then the total.
  std::vector<std::uint64_t> first_indices_;
  std::vector<VertexId> ids_;
  Rows edges_;
  std::vector<double> weights_;
  std::size_t source_count_ = 0;
  std::vector<VertexId> slot_ids_;
  std::vector<std::size_t> first_slots_;
  Array<std::uint32_t> places_;
  Rows sources_;
};

}  // namespace bsp::graph::detail
