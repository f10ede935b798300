#pragma once

#include <numeric>
#include <ranges>

#include <bsp/folds.hpp>
#include <bsp/graph/aggregator.hpp>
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
    Edge(const detail::Shard& graph, std::uint32_t position) : graph_(&graph), position_(position) {}

    /// Returns the id of the vertex that the edge leads to.
    [[nodiscard]] VertexId target() const { return graph_->slot_ids()[slot()]; }
    /// Returns the edge's weight, which is 1 if the file gives none.
    [[nodiscard]] Weight weight() const
      requires(!std::same_as<Weight, Nothing>)
    {
      return Weight(graph_->weights()[position_]);
    }

   private:
    friend Vertex;
    [[nodiscard]] std::uint32_t slot() const { return graph_->targets()[position_]; }

    const detail::Shard* graph_;
    std::uint32_t position_;
  };

  /// Returns this vertex's id.
  [[nodiscard]] VertexId id() const { return graph().ids()[place_]; }
  /// Returns this vertex's value, which `compute` may change. The last value goes to the output.
  [[nodiscard]] Value& value() const { return engine_.values_[place_]; }
  /// Returns the number of the current superstep, from 0.
  [[nodiscard]] int superstep() const { return engine_.superstep_; }
  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return graph().vertex_count(); }

  /// Returns a range of the edges that leave this vertex, in the order that they have in the files.
  [[nodiscard]] auto edges() const {
    return std::views::iota(graph().edges().starts[place_], graph().edges().starts[place_ + 1]) |
           std::views::transform([graph = &graph()](std::uint32_t position) { return Edge(*graph, position); });
  }
  /// Returns the number of edges that leave this vertex.
  [[nodiscard]] std::size_t degree() const { return graph().edges()[place_].size(); }

  // A message arrives in the next superstep, and wakes its vertex.

  /// Sends `message` along every edge that leaves this vertex. This is the fastest way to send.
  void send_to_neighbours(const Message& message) {
    if (degree() == 0) return;
    engine_.has_sent_ = true;
    engine_.post_.to_neighbours(place_, message);
  }

  /// Sends `message` along one of edges().
  void send(const Edge& edge, const Message& message) {
    engine_.has_sent_ = true;
    engine_.post_.along(edge.slot(), message);
  }

  /// Sends `message` to any vertex. It is slower than sending along an edge, and fails the job if there is no such
  /// vertex.
  void send(VertexId to, const Message& message) {
    engine_.has_sent_ = true;
    engine_.peer_.send(graph().owner(to), detail::Channels<Message>::by_id, {to, message});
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

 private:
  Vertex(Engine& engine, std::uint32_t place) : engine_(engine), place_(place) {}

  [[nodiscard]] const detail::Shard& graph() const { return engine_.graph_; }

  Engine& engine_;
  std::uint32_t place_;
  bool halted_ = false;
};

/// \cond
/// Runs a program on one peer's partition. It holds the job's `rounds` loop, with a round for each superstep.
template <class V, class M, class Combiner, class W>
class Vertex<V, M, Combiner, W>::Engine {
 public:
  Engine(Peer& peer, detail::Shard& graph)
      : peer_(peer),
        graph_(graph),
        values_(graph.ids().size()),
        awake_(values_.size()),
        post_(peer, graph),
        aggregates_(peer) {
    std::iota(awake_.begin(), awake_.end(), 0);
  }

  /// Runs supersteps 0 to `last`, or until all vertices have halted and no message is on its way. Returns the values.
  template <class Program>
  std::vector<Value> run(Program& program, int last) && {
    for (const int round : peer_.rounds(std::min(last, INT32_MAX - 1) + 1, values_, awake_)) {
      if (round > 0 && peer_.messages(activity).empty()) break;
      superstep_ = round;
      compute_all(program);
      if (round < last) post_.send();
      aggregates_.send();
      for (int to = 0; (has_sent_ || !awake_.empty()) && to < peer_.count(); ++to) peer_.send(to, activity, {});
      has_sent_ = false;
      peer_.sync();
    }
    return std::move(values_);
  }

 private:
  friend Vertex;

  static constexpr Channel<Nothing> activity{"graph activity"};

  /// Merges the vertices that are awake with those that have messages, so that all compute in the order of their ids.
  template <class Program>
  void compute_all(Program& program) {
    std::swap(awake_, were_awake_);
    awake_.clear();
    const auto compute = [&](std::uint32_t place, std::span<const Message> messages) {
      Vertex vertex(*this, place);
      program.compute(vertex, messages);
      if (!vertex.halted_) awake_.push_back(place);
    };
    auto next = were_awake_.begin();
    post_.deliver([&](std::uint32_t place, std::span<const Message> messages) {
      for (; next != were_awake_.end() && *next <= place; ++next) {
        if (*next != place) compute(*next, {});
      }
      compute(place, messages);
    });
    for (; next != were_awake_.end(); ++next) compute(*next, {});
  }

  Peer& peer_;
  detail::Shard& graph_;
  std::vector<Value> values_;
  std::vector<std::uint32_t> awake_;
  std::vector<std::uint32_t> were_awake_;
  detail::Post<Message, Combiner> post_;
  detail::Aggregates aggregates_;
  int superstep_ = 0;
  bool has_sent_ = false;
};
/// \endcond

}  // namespace bsp::graph
