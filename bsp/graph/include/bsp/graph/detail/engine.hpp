// The loop of a vertex program. It is a part of <bsp/graph/vertex.hpp>.
#pragma once

#include <bsp/graph/master.hpp>

namespace bsp::graph {

namespace detail {

template <class Program>
concept ChangesGraph = Program::changes_graph;
template <class Program>
concept ReadsInEdges = Program::reads_in_edges;
template <class Program>
concept KeepsLightestEdge = Program::keeps_lightest_edge;
template <class Program>
concept HasMaster = requires(Program& program, Master& master) { program.master(master); };
/// Only a master step can set it, so a program without one may use the name for anything.
template <class Program>
concept HasState = HasMaster<Program> && requires(Program& program) { program.state; };
template <class Program>
concept KeepsFindings = Program::keeps_findings;

}  // namespace detail

/// \cond
/// Runs a program on one peer's partition. It holds the job's `rounds` loop, with a round for each superstep.
template <class V, class M, class Combiner, class W>
class Vertex<V, M, Combiner, W>::Engine {
 public:
  template <class Program>
  Engine(Graph& graph, const Program& /*program*/)
      : peer_(graph.peer()),
        live_(graph, detail::ReadsInEdges<Program>, detail::KeepsLightestEdge<Program>),
        may_change_(detail::ChangesGraph<Program>),
        values_(graph.size()),
        awake_(values_.size()),
        post_(std::make_unique<Post>(graph)),
        aggregates_(peer_) {
    std::iota(awake_.begin(), awake_.end(), 0);
  }

  /// Runs supersteps 0 to `last`, or until all vertices have halted and no message is on its way. Returns the values.
  template <class Program>
  std::vector<Value> run(Program& program, int last) && {
    for (const int round : rounds(program, std::min(last, INT32_MAX - 1) + 1)) {
      if (may_change_ && live_.resume()) post_ = std::make_unique<Post>(live_.graph());
      if (round > 0 && (peer_.messages(activity).empty() || !run_master(program, round))) break;
      superstep_ = round;
      compute_all(program);
      if (round < last) post_->send();
      if constexpr (detail::ChangesGraph<Program>) {
        if (peer_.all_reduce(live_.has_requests(), std::logical_or{})) change_graph();
      }
      aggregates_.send();
      for (int to = 0; (has_sent_ || !awake_.empty()) && to < peer_.count(); ++to) peer_.send(to, activity, {});
      has_sent_ = false;
      peer_.sync();
    }
    return std::move(values_);
  }

 private:
  friend Vertex;
  using Post = detail::Post<Message, Combiner>;
  using Channels = detail::Channels<Message>;

  static constexpr Channel<Nothing> activity{"graph activity"};

  /// A program that has no state, keeps no findings and leaves its graph alone has the checkpoints of the first
  /// release.
  template <class Program>
  Rounds rounds(Program& program, int limit) {
    const auto with_state = [&](auto&... more) {
      if constexpr (detail::HasState<Program>) {
        return peer_.rounds(limit, values_, awake_, more..., program.state);
      } else {
        return peer_.rounds(limit, values_, awake_, more...);
      }
    };
    const auto with_findings = [&](auto&... more) {
      if constexpr (detail::KeepsFindings<Program>) {
        return with_state(more..., program.findings);
      } else {
        return with_state(more...);
      }
    };
    if constexpr (detail::ChangesGraph<Program>) {
      return with_findings(live_);
    } else {
      return with_findings();
    }
  }

  /// Returns false if the master step has ended the program.
  template <class Program>
  bool run_master([[maybe_unused]] Program& program, [[maybe_unused]] int round) {
    if constexpr (detail::HasMaster<Program>) {
      Master master(aggregates_, round, live_.graph().vertex_count());
      if (peer_.index() == 0) program.master(master);
      if constexpr (detail::HasState<Program>) program.state = peer_.broadcast(0, program.state);
      return !peer_.broadcast(0, master.has_halted());
    }
    return true;
  }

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
    post_->deliver([&](std::uint32_t place, std::span<const Message> messages) {
      for (; next != were_awake_.end() && *next <= place; ++next) {
        if (*next != place) compute(*next, {});
      }
      compute(place, messages);
    });
    for (; next != were_awake_.end(); ++next) compute(*next, {});
  }

  /// The messages first reach the vertices that they were sent to, and then follow those into the new graph.
  void change_graph() {
    peer_.sync();
    post_.reset();
    const VertexIds old_ids = live_.graph().ids();
    const detail::Fates fates = live_.apply();
    Channels::forward(live_.graph(), old_ids, fates.numbers);
    post_ = std::make_unique<Post>(live_.graph());

    std::vector<bool> was_awake(values_.size());
    for (const std::uint32_t place : std::exchange(awake_, {})) was_awake[place] = true;
    std::vector<Value> values(fates.origins.size());
    std::vector<bool> lacks_value(values.size());
    for (std::uint32_t place = 0; place < values.size(); ++place) {
      const std::uint32_t origin = fates.origins[place];
      lacks_value[place] = origin == no_vertex;
      if (origin != no_vertex) values[place] = std::move(values_[origin]);
      if (origin == no_vertex || was_awake[origin]) awake_.push_back(place);
    }
    first_values_.resize(static_cast<std::size_t>(peer_.count()));
    for (auto& some : peer_.all_to_all(std::exchange(first_values_, {}))) {
      for (auto& [id, value] : some) {
        const std::uint32_t place = live_.graph().ids().find(id).value_or(0);
        if (lacks_value[place]) values[place] = std::move(value);
        lacks_value[place] = false;
      }
    }
    values_ = std::move(values);
  }

  void request(const detail::Change& change) {
    if (!may_change_) throw MisuseError("a program that changes its graph must declare `changes_graph = true`");
    live_.request(change);
  }

  Peer& peer_;
  detail::LiveGraph live_;
  bool may_change_;
  std::vector<Value> values_;
  std::vector<std::uint32_t> awake_;
  std::vector<std::uint32_t> were_awake_;
  /// For each peer, the vertices that are to be added to it.
  std::vector<std::vector<std::pair<VertexId, Value>>> first_values_;
  std::unique_ptr<Post> post_;
  detail::Aggregates aggregates_;
  int superstep_ = 0;
  bool has_sent_ = false;
};
/// \endcond

}  // namespace bsp::graph
