#pragma once

#include <bsp/graph/detail/shard.hpp>

namespace bsp::graph {

/// One peer's part of the graph, as a program's `setup` sees it. Each peer owns a range of ids, and the ranges hold
/// about the same number of edges. The object and its spans last until the program ends.
class Partition {
 public:
  /// Internal.
  explicit Partition(const detail::Shard& shard) : shard_(&shard) {}

  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return shard_->vertex_count(); }
  /// Returns the ids of this peer's vertices, in rising order.
  [[nodiscard]] std::span<const VertexId> ids() const { return shard_->ids(); }

  /// Checks that the graph has the vertex `id`, which the user gave as `flag`. Call it in every peer. It throws
  /// InputError in the peer that would own a missing vertex.
  void require(VertexId id, std::string_view flag) const {
    if (shard_->would_own(id) && !shard_->find(id))
      throw InputError(fmt::format("{}: the graph has no vertex {}", flag, id));
  }

 private:
  const detail::Shard* shard_;
};

}  // namespace bsp::graph
