// The graph of a vertex program, and the changes that the program makes to it.
#pragma once

#include <bsp/graph/topology.hpp>

namespace bsp::graph {

/// The two vertices that an edge was given, which merging them into others does not change.
struct EdgeEnds {
  /// The vertex that it left.
  VertexId source;
  /// The vertex that it reached.
  VertexId target;

  /// Compares all members.
  auto operator<=>(const EdgeEnds&) const = default;
};

namespace detail {

struct Change {
  /// In the order in which they take effect.
  enum class Kind : std::uint8_t { remove_edges, remove_vertex, merge, add_vertex, add_edge };

  Kind kind;
  VertexId vertex;
  VertexId other = 0;
  double weight = 1;
};

/// What a set of changes has made of one peer's vertices.
struct Fates {
  /// By old place: the new number of the vertex or of that which it has merged into, or no_vertex.
  std::vector<std::uint32_t> numbers;
  /// By new place: the old place, or no_vertex for a vertex that is new.
  std::vector<std::uint32_t> origins;
};

/// Each peer keeps its range of ids through all changes, so a value never has to move.
class LiveGraph {
 public:
  /// A collective. `graph` is replaced as it changes.
  LiveGraph(Graph& graph, bool has_in_edges, bool keeps_lightest_edge);

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  /// These two do not check that the rows are there.
  [[nodiscard]] const Rows& out() const { return out_; }
  [[nodiscard]] const Rows& in() const { return in_; }
  [[nodiscard]] VertexId id_of(std::uint32_t slot) const { return slot_ids_[slot]; }
  [[nodiscard]] EdgeEnds ends_of(std::uint32_t place, std::uint32_t edge) const {
    return ends_.empty() ? EdgeEnds{graph_->ids().own()[place], slot_ids_[out_.slots[edge]]} : ends_[edge];
  }

  /// Notes a change for the next apply().
  void request(const Change& change);
  [[nodiscard]] bool has_requests() const { return !requests_.empty(); }
  /// A collective.
  Fates apply();

  void save(Writer& out) const;
  void restore(Reader& in);
  /// A collective that must follow restore(). Returns true if that has replaced the graph.
  bool resume();

 private:
  class Rebuild;

  struct Saved {
    Array<VertexId> ids;
    Array<std::uint32_t> starts;
    EdgeArray<std::uint32_t> numbers;
    Weights weights;
  };

  void replace(VertexIds ids, Numbering numbering, const NumberedRows& rows);
  void index_graph();

  Graph* graph_;
  bool has_in_edges_;
  bool keeps_lightest_edge_;
  bool has_changed_ = false;
  Rows out_;
  Rows in_;
  LargeVector<VertexId> slot_ids_;
  /// By edge. It is empty until vertices have merged.
  Array<EdgeEnds> ends_;
  std::vector<Change> requests_;
  std::optional<Saved> restored_;
};

}  // namespace detail
}  // namespace bsp::graph
