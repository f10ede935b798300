#pragma once

#include <numeric>
#include <ranges>

#include <bsp/folds.hpp>
#include <bsp/graph/aggregator.hpp>
#include <bsp/graph/detail/live_graph.hpp>
#include <bsp/graph/detail/post.hpp>

namespace bsp::graph {

/// A vertex, as a program's `compute` sees it. The object lasts for that one call.
///
/// In superstep 0 every vertex computes, and its value starts as `Value{}`. In later supersteps a vertex computes if it
/// has messages or has not voted to halt. A message arrives in the superstep after the one in which it was sent.
///
/// With a `Combiner`, such as bsp::Min, a vertex gets at most one message in a superstep. The combiner must be
/// commutative and associative.
template <class V, class M, class Combiner = void, class W = Nothing>
class Vertex {
 public:
  /// The type of a vertex's value.
  using Value = V;
  /// The type of the messages.
  using Message = M;
  /// The type of an edge's weight, which is made from the number in the file. With Nothing, weights are not read.
  using Weight = W;

  static_assert(Encodable<Value> && Encodable<Message>,
                "bsp: this type has no bsp::Codec; give it a fields() member (see bsp/codec.hpp)");
  static_assert(!std::same_as<Value, bool> && !std::same_as<Message, bool>, "bsp: use std::uint8_t in place of bool");

  /// Internal.
  class Engine;

  /// An edge that leaves the vertex.
  class Edge {
   public:
    /// Internal.
    Edge(const detail::LiveGraph& graph, std::uint32_t place, std::uint32_t position)
        : graph_(&graph), place_(place), position_(position) {}

    /// Returns the id of the vertex that the edge leads to.
    [[nodiscard]] VertexId target() const { return graph_->id_of(slot()); }
    /// Returns the edge's weight, which is 1 if the file gives none.
    [[nodiscard]] Weight weight() const
      requires(!std::same_as<Weight, Nothing>)
    {
      return Weight(graph_->out().weights[position_]);
    }
    /// Returns the vertices that the edge joined when it was read or added, before any of them merged.
    [[nodiscard]] EdgeEnds original_ends() const { return graph_->ends_of(place_, position_); }

   private:
    friend Vertex;
    [[nodiscard]] std::uint32_t slot() const { return graph_->out().slots[position_]; }

    const detail::LiveGraph* graph_;
    std::uint32_t place_;
    std::uint32_t position_;
  };

  /// An edge that reaches the vertex.
  class InEdge {
   public:
    /// Internal.
    InEdge(const detail::LiveGraph& graph, std::uint32_t position) : graph_(&graph), position_(position) {}

    /// Returns the id of the vertex that the edge comes from.
    [[nodiscard]] VertexId source() const { return graph_->id_of(slot()); }
    /// Returns the edge's weight, which is 1 if the file gives none.
    [[nodiscard]] Weight weight() const
      requires(!std::same_as<Weight, Nothing>)
    {
      return Weight(graph_->in().weights[position_]);
    }

   private:
    friend Vertex;
    [[nodiscard]] std::uint32_t slot() const { return graph_->in().slots[position_]; }

    const detail::LiveGraph* graph_;
    std::uint32_t position_;
  };

  /// Returns this vertex's id. It is the number in the files, unless those have text or negative numbers.
  [[nodiscard]] VertexId id() const { return graph().ids().own()[place_]; }
  /// Returns what the files call this vertex.
  [[nodiscard]] std::string name() const { return graph().ids().name(id()); }
  /// Returns this vertex's value, which `compute` may change. The last value goes to the output.
  [[nodiscard]] Value& value() const { return engine_.values_[place_]; }
  /// Returns the number of the current superstep, from 0.
  [[nodiscard]] int superstep() const { return engine_.superstep_; }
  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return graph().vertex_count(); }

  /// Returns a range of the edges that leave this vertex. They have the order of the files until the graph changes, and
  /// then that of their targets.
  [[nodiscard]] auto edges() const {
    return positions_in(engine_.live_.out()) |
           std::views::transform([graph = &engine_.live_, place = place_](std::uint32_t position) {
             return Edge(*graph, place, position);
           });
  }
  /// Returns the number of edges that leave this vertex.
  [[nodiscard]] std::size_t degree() const { return engine_.live_.out()[place_].size(); }

  /// Returns a range of the edges that reach this vertex, in the order of their sources. In an undirected graph they
  /// are those of edges(). Throws MisuseError in a directed one, unless the program declares `reads_in_edges`.
  [[nodiscard]] auto in_edges() const {
    return positions_in(graph().in()) |
           std::views::transform([graph = &engine_.live_](std::uint32_t position) { return InEdge(*graph, position); });
  }
  /// Returns the number of in_edges().
  [[nodiscard]] std::size_t in_degree() const { return graph().in()[place_].size(); }

  // A message arrives in the next superstep, and wakes its vertex.

  /// Sends `message` along every edge that leaves this vertex. This is the fastest way to send.
  void send_to_neighbours(const Message& message) {
    if (degree() == 0) return;
    engine_.has_sent_ = true;
    engine_.post_->to_neighbours(place_, message);
  }

  /// Sends `message` along one of edges().
  void send(const Edge& edge, const Message& message) {
    engine_.has_sent_ = true;
    engine_.post_->along(edge.slot(), message);
  }

  /// Sends `message` back along one of in_edges().
  void send(const InEdge& edge, const Message& message) {
    engine_.has_sent_ = true;
    engine_.post_->along(edge.slot(), message);
  }

  /// Sends `message` to any vertex. It is slower than sending along an edge, and fails the job if there is no such
  /// vertex.
  void send(VertexId to, const Message& message) {
    engine_.has_sent_ = true;
    engine_.peer_.send(graph().ids().owner(to), detail::Channels<Message>::by_id, {to, message});
  }

  /// Lets this vertex sleep until it gets a message. The job ends when all vertices sleep and no message is on its way.
  void vote_to_halt() { halted_ = true; }

  /// Folds `value` into the total that aggregated() returns in the next superstep.
  template <class T, class Fold>
  void aggregate(const Aggregator<T, Fold>& aggregator, const std::type_identity_t<T>& value) {
    engine_.aggregates_.add(aggregator, value);
  }

  /// Returns the fold of what all vertices gave in the last superstep, or nothing if none gave anything. The reference
  /// is valid during this superstep.
  template <class T, class Fold>
  [[nodiscard]] const std::optional<T>& aggregated(const Aggregator<T, Fold>& aggregator) const {
    return engine_.aggregates_.last(aggregator);
  }

  // Changes take effect after the superstep, kind by kind in the order of these functions. They need a program that
  // declares `changes_graph`, and throw MisuseError otherwise. In an undirected graph they apply to both directions.

  /// Removes every edge from `source` to `target`. It does nothing if there is none.
  void remove_edge(VertexId source, VertexId target) { engine_.request({Kind::remove_edges, source, target}); }
  /// Removes every edge from this vertex to `target`.
  void remove_edge(VertexId target) { remove_edge(id(), target); }
  /// Removes a vertex, with the edges that leave or reach it and the messages for it. It does nothing if there is none.
  void remove_vertex(VertexId vertex) { engine_.request({Kind::remove_vertex, vertex}); }
  /// Makes one vertex of this and `other`, unless either is missing or removed.
  ///
  /// Of all vertices that merge with one another, that with the least id stays and keeps its value. It gets the edges
  /// and the messages of the others, but the edges between them go. Only a message wakes it.
  void merge_with(VertexId other) { engine_.request({Kind::merge, id(), other}); }
  /// Adds a vertex, which is awake. It does nothing if the graph has it. Of several values, that from the least id
  /// wins.
  void add_vertex(VertexId vertex, Value first_value = {}) {
    engine_.request({Kind::add_vertex, vertex});
    engine_.first_values_.resize(static_cast<std::size_t>(engine_.peer_.count()));
    engine_.first_values_[graph().ids().owner(vertex)].emplace_back(vertex, std::move(first_value));
  }
  /// Adds an edge, even if the graph has one like it. An end that is missing is added with the value `Value{}`.
  void add_edge(EdgeEnds ends, double weight = 1) {
    engine_.request({Kind::add_edge, ends.source, ends.target, weight});
  }
  /// Adds an edge from this vertex to `target`.
  void add_edge(VertexId target, double weight = 1) { add_edge({id(), target}, weight); }

 private:
  using Kind = detail::Change::Kind;

  Vertex(Engine& engine, std::uint32_t place) : engine_(engine), place_(place) {}

  [[nodiscard]] const Graph& graph() const { return engine_.live_.graph(); }
  [[nodiscard]] auto positions_in(const Rows& rows) const {
    return std::views::iota(rows.starts[place_], rows.starts[place_ + 1]);
  }

  Engine& engine_;
  std::uint32_t place_;
  bool halted_ = false;
};

}  // namespace bsp::graph

#include <bsp/graph/detail/engine.hpp>
