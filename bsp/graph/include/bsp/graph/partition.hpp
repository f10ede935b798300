#pragma once

#include <bsp/graph/detail/shard.hpp>

namespace bsp::graph {

/// One peer's part of the graph, as a program's `setup` sees it. Peers own runs of ids that are balanced by edges.
class Partition {
 public:
  explicit Partition(const detail::Shard& shard) : shard_(&shard) {}

  /// Of the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return shard_->vertex_count(); }
  /// This peer's vertices, in order.
  [[nodiscard]] std::span<const VertexId> ids() const { return shard_->ids(); }

  /// Throws InputError, in the peer that would own it, if the graph lacks the vertex that `flag` names.
  void require(VertexId id, std::string_view flag) const {
    if (shard_->would_own(id) && !shard_->find(id))
      throw InputError(fmt::format("{}: the graph has no vertex {}", flag, id));
  }

 private:
  const detail::Shard* shard_;
};

}  // namespace bsp::graph
