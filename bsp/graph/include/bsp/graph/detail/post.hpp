// How messages get from one superstep's vertices to the next one's. Between the two they lie in the peer's inbox, and
// so in its checkpoints.
#pragma once

#include <algorithm>

#include <bsp/graph/detail/index_set.hpp>
#include <bsp/graph/topology.hpp>

namespace bsp::graph::detail {

/// Returns the place that the vertex of a slot has in `owner`.
inline std::uint32_t place_in(int owner, const Graph& graph, std::uint32_t slot) {
  return graph.slots().number(slot) - static_cast<std::uint32_t>(graph.numbering().of(owner).begin);
}

/// One peer's edges, turned round.
struct Sources {
  explicit Sources(const Graph& graph);

  /// For each peer, the places of its vertices that have an edge from here.
  std::vector<Array<std::uint32_t>> places;
  /// For each of those vertices, over all peers, the places that its edges come from, in order.
  std::vector<std::uint32_t> starts;
  EdgeArray<std::uint32_t> entries;
};

template <class Message>
struct Channels {
  using List = std::conditional_t<Plain<Message>, Array<Message>, std::vector<Message>>;
  using Batches = std::vector<std::pair<std::vector<std::uint32_t>, std::vector<Message>>>;

  /// Messages, and the places of their vertices in the peer that gets them.
  static constexpr Channel<std::pair<Array<std::uint32_t>, List>> along_edges{"graph messages"};
  static constexpr Channel<std::pair<VertexId, Message>> by_id{"graph messages by id"};

  /// Visits each place with each of its messages: those along edges first, and each kind by the id of the sender.
  template <class Visit>
  static void receive(const Graph& graph, Visit visit) {
    const Peer& peer = graph.peer();
    for (const auto& [from, batch] : peer.messages(along_edges)) {
      for (std::size_t index = 0; index < batch.first.size(); ++index) visit(batch.first[index], batch.second[index]);
    }
    for (const auto& [from, addressed] : peer.messages(by_id)) {
      const auto place = graph.ids().find(addressed.first);
      if (!place)
        throw MisuseError(
            fmt::format("a message was sent to vertex {}, which the graph does not have", addressed.first));
      visit(*place, addressed.second);
    }
  }

  /// Sends the messages in the inbox on to what `fates` has made of their vertices in `graph`, in the order of those.
  static void forward(const Graph& graph, const VertexIds& old_ids, std::span<const std::uint32_t> fates) {
    Peer& peer = graph.peer();
    std::vector<std::pair<std::uint32_t, Message>> arrived;
    for (const auto& [from, batch] : peer.messages(along_edges)) {
      for (std::size_t index = 0; index < batch.first.size(); ++index)
        arrived.emplace_back(batch.first[index], batch.second[index]);
    }
    for (const auto& [from, addressed] : peer.messages(by_id)) {
      const auto place = old_ids.find(addressed.first);
      if (place && fates[*place] != no_vertex) {
        arrived.emplace_back(*place, addressed.second);
      } else if (!place || graph.ids().find(addressed.first)) {
        peer.send(peer.index(), by_id, addressed);
      }
    }
    std::ranges::stable_sort(arrived, {}, &std::pair<std::uint32_t, Message>::first);
    Batches batches(static_cast<std::size_t>(peer.count()));
    for (auto& [place, message] : arrived) {
      if (fates[place] == no_vertex) continue;
      const int to = graph.numbering().owner(fates[place]);
      batches[to].first.push_back(fates[place] - static_cast<std::uint32_t>(graph.numbering().of(to).begin));
      batches[to].second.push_back(std::move(message));
    }
    send(peer, batches);
  }

  /// Sends each peer its batch, and empties them.
  static void send(Peer& peer, Batches& batches) {
    for (int to = 0; to < peer.count(); ++to) {
      auto [places, messages] = std::exchange(batches[to], {});
      if (!places.empty()) peer.send(to, along_edges, {std::move(places), std::move(messages)});
    }
  }
};

/// Keeps one message for each slot, so that none is ever made for an edge.
template <class Message, class Combiner>
class Post {
 public:
  explicit Post(const Graph& graph)
      : peer_(graph.peer()),
        graph_(graph),
        announced_(graph.size()),
        outgoing_(graph.slots().size()),
        addressed_(outgoing_.size()),
        incoming_(announced_.size()),
        reached_(incoming_.size()) {
    for (std::uint32_t place = 0; place < graph.size(); ++place) source_count_ += graph.out()[place].empty() ? 0 : 1;
  }

  /// Vertices must call it in order.
  void to_neighbours(std::uint32_t vertex, const Message& message) {
    const bool again = !announcers_.empty() && announcers_.back() == vertex;
    announced_[vertex] = again ? Message(Combiner{}(std::move(announced_[vertex]), message)) : message;
    if (!again) announcers_.push_back(vertex);
  }

  void along(std::uint32_t slot, const Message& message) {
    has_single_messages_ = true;
    add(outgoing_, addressed_, slot, message);
  }

  void send() {
    const bool all_announce = !std::exchange(has_single_messages_, false) && announcers_.size() == source_count_;
    // Both ways combine in the order of the sources, so the choice changes no bit. Pulling is faster, but needs the
    // edges turned round, which pays only for a program that keeps doing this.
    const bool is_second_dense_step = all_announced_before_ && all_announce;
    all_announced_before_ = all_announce;
    if (is_second_dense_step) {
      pull();
    } else {
      push();
    }
    announcers_.clear();
  }

  /// Visits each vertex that has messages, in order.
  template <class Visit>
  void deliver(Visit visit) {
    Channels<Message>::receive(
        graph_, [&](std::uint32_t vertex, const Message& message) { add(incoming_, reached_, vertex, message); });
    reached_.drain([&](std::uint32_t vertex) { visit(vertex, std::span<const Message>(&incoming_[vertex], 1)); });
  }

 private:
  static void add(LargeVector<Message>& totals, IndexSet& used, std::uint32_t index, const Message& message) {
    totals[index] = used.insert(index) ? message : Message(Combiner{}(std::move(totals[index]), message));
  }

  void push() {
    const Rows& edges = graph_.out();
    for (const std::uint32_t vertex : announcers_) {
      const Message message = std::move(announced_[vertex]);
      for (const std::uint32_t slot : edges[vertex]) add(outgoing_, addressed_, slot, message);
    }
    int to = 0;
    std::vector<std::uint32_t> places;
    std::vector<Message> messages;
    const auto close_batch = [&] {
      if (!places.empty())
        peer_.send(to, Channels<Message>::along_edges, {std::exchange(places, {}), std::exchange(messages, {})});
    };
    addressed_.drain([&](std::uint32_t slot) {
      for (; slot >= graph_.slots().of(to).end; ++to) close_batch();
      places.push_back(place_in(to, graph_, slot));
      messages.push_back(std::move(outgoing_[slot]));
    });
    close_batch();
  }

  void pull() {
    const Sources& sources = sources_ ? *sources_ : sources_.emplace(graph_);
    const Message* const announced = announced_.data();
    // The processor cannot look far ahead by itself, since it mispredicts the ends of rows.
    const auto fetch = [&,
                        entries = std::span<const std::uint32_t>(sources.entries)](std::size_t edge) -> const Message& {
      constexpr std::size_t lookahead = 48;
      if (edge + lookahead < entries.size()) __builtin_prefetch(&announced[entries[edge + lookahead]]);
      return announced[entries[edge]];
    };
    const std::uint32_t* start = sources.starts.data();
    const auto fill = [&](std::size_t count, Message* totals) {
      for (; count > 0; --count, ++start) {
        std::size_t edge = start[0];
        Message total = fetch(edge);
        while (++edge < start[1]) total = Combiner{}(std::move(total), fetch(edge));
        *totals++ = std::move(total);
      }
    };
    // All are made before any is sent, since a large send waits for its receiver, which is busy with the same.
    std::vector<typename Channels<Message>::List> batches(static_cast<std::size_t>(peer_.count()));
    for (int to = 0; to < peer_.count(); ++to) {
      const std::size_t count = sources.places[to].size();
      if constexpr (Plain<Message>) {
        Buffer<Message> buffer = peer_.allocate<Message>(count);
        fill(count, buffer.data());
        batches[to] = buffer.freeze();
      } else {
        batches[to].resize(count);
        fill(count, batches[to].data());
      }
    }
    for (int to = 0; to < peer_.count(); ++to) {
      if (!sources.places[to].empty())
        peer_.send(to, Channels<Message>::along_edges, {sources.places[to], std::move(batches[to])});
    }
  }

  Peer& peer_;
  const Graph& graph_;
  /// How many of this peer's vertices have an edge.
  std::size_t source_count_ = 0;
  std::optional<Sources> sources_;
  /// What each vertex has for all its neighbours, and the vertices that have something.
  LargeVector<Message> announced_;
  std::vector<std::uint32_t> announcers_;
  bool has_single_messages_ = false;
  bool all_announced_before_ = false;
  /// By slot.
  LargeVector<Message> outgoing_;
  IndexSet addressed_;
  /// By vertex.
  LargeVector<Message> incoming_;
  IndexSet reached_;
};

/// With no combiner, every message travels.
template <class Message>
class Post<Message, void> {
 public:
  explicit Post(const Graph& graph) : graph_(graph), batches_(static_cast<std::size_t>(graph.peer().count())) {}

  void to_neighbours(std::uint32_t vertex, const Message& message) {
    for (const std::uint32_t slot : graph_.out()[vertex]) along(slot, message);
  }

  void along(std::uint32_t slot, const Message& message) {
    const int to = graph_.slots().owner(slot);
    batches_[to].first.push_back(place_in(to, graph_, slot));
    batches_[to].second.push_back(message);
  }

  void send() { Channels<Message>::send(graph_.peer(), batches_); }

  template <class Visit>
  void deliver(Visit visit) {
    std::vector<std::pair<std::uint32_t, Message>> arrived;
    Channels<Message>::receive(
        graph_, [&](std::uint32_t vertex, const Message& message) { arrived.emplace_back(vertex, message); });
    std::ranges::stable_sort(arrived, {}, &std::pair<std::uint32_t, Message>::first);
    std::vector<Message> messages;
    for (auto next = arrived.begin(); next != arrived.end(); messages.clear()) {
      const std::uint32_t vertex = next->first;
      for (; next != arrived.end() && next->first == vertex; ++next) messages.push_back(std::move(next->second));
      visit(vertex, std::span<const Message>(messages));
    }
  }

 private:
  const Graph& graph_;
  Channels<Message>::Batches batches_;
};

}  // namespace bsp::graph::detail
