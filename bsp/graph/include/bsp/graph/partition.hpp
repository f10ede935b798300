#pragma once

#include <bsp/graph/topology.hpp>

namespace bsp::graph {

/// One peer's part of the graph, as a program's `setup` sees it. Each peer owns a range of ids, and the ranges hold
/// about the same number of edges. The object lasts until the program ends, and its spans until the graph changes.
class Partition {
 public:
  /// Internal.
  explicit Partition(const Graph& graph) : graph_(&graph) {}

  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return graph_->vertex_count(); }
  /// Returns the ids of this peer's vertices, in rising order.
  [[nodiscard]] std::span<const VertexId> ids() const { return graph_->ids().own(); }
  /// Returns the arrays of the graph.
  [[nodiscard]] const Graph& graph() const { return *graph_; }

  /// Returns the id of the vertex that the files call `name`, and that the user gave as `flag`. Call it in every peer.
  /// Throws InputError if there is no such vertex.
  [[nodiscard]] VertexId id_of(const std::string& name, std::string_view flag) const {
    return graph_->ids().require(name, flag);
  }

  /// Checks that the graph has the vertex `id`, which the user gave as `flag`. Call it in every peer. It throws
  /// InputError in the peer that would own a missing vertex, and in all if the files' ids are not numbers from 0 on.
  void require(VertexId id, std::string_view flag) const {
    const VertexIds& ids = graph_->ids();
    if (ids.kind() != IdKind::numbers)
      throw InputError(fmt::format("{}: this app takes a number, but the graph's ids are text or negative", flag));
    if (ids.owner(id) == graph_->peer().index() && !ids.find(id))
      throw InputError(fmt::format("{}: the graph has no vertex {}", flag, id));
  }

 private:
  const Graph* graph_;
};

}  // namespace bsp::graph
