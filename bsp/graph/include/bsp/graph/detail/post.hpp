// How messages get from one superstep's vertices to the next one's. Between the two they lie in the peer's inbox, and
// so in its checkpoints.
#pragma once

#include <algorithm>

#include <bsp/graph/detail/index_set.hpp>
#include <bsp/graph/detail/shard.hpp>

namespace bsp::graph::detail {

template <class Message>
struct Channels {
  using List = std::conditional_t<Plain<Message>, Array<Message>, std::vector<Message>>;

  /// Messages, and the places of their vertices in the peer that gets them.
  static constexpr Channel<std::pair<Array<std::uint32_t>, List>> along_edges{"graph messages"};
  static constexpr Channel<std::pair<VertexId, Message>> by_id{"graph messages by id"};

  /// Visits each place with each of its messages: those along edges first, and each kind by the id of the sender.
  template <class Visit>
  static void receive(const Peer& peer, const Shard& graph, Visit visit) {
    for (const auto& [from, batch] : peer.messages(along_edges)) {
      for (std::size_t index = 0; index < batch.first.size(); ++index) visit(batch.first[index], batch.second[index]);
    }
    for (const auto& [from, addressed] : peer.messages(by_id)) {
      const auto place = graph.find(addressed.first);
      if (!place)
        throw MisuseError(
            fmt::format("a message was sent to vertex {}, which the graph does not have", addressed.first));
      visit(*place, addressed.second);
    }
  }
};

/// Keeps one message for each slot, so that none is ever made for an edge.
template <class Message, class Combiner>
class Post {
 public:
  Post(Peer& peer, Shard& graph)
      : peer_(peer),
        graph_(graph),
        announced_(graph.ids().size()),
        outgoing_(graph.places().size()),
        addressed_(outgoing_.size()),
        incoming_(announced_.size()),
        reached_(incoming_.size()) {}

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
    const bool all_announce =
        !std::exchange(has_single_messages_, false) && announcers_.size() == graph_.source_count();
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
    Channels<Message>::receive(peer_, graph_, [&](std::uint32_t vertex, const Message& message) {
      add(incoming_, reached_, vertex, message);
    });
    reached_.drain([&](std::uint32_t vertex) { visit(vertex, std::span<const Message>(&incoming_[vertex], 1)); });
  }

 private:
  static void add(LargeVector<Message>& totals, IndexSet& used, std::uint32_t index, const Message& message) {
    totals[index] = used.insert(index) ? message : Message(Combiner{}(std::move(totals[index]), message));
  }

  void push() {
    for (const std::uint32_t vertex : announcers_) {
      const Message message = std::move(announced_[vertex]);
      for (const std::uint32_t slot : graph_.edges()[vertex]) add(outgoing_, addressed_, slot, message);
    }
    int to = 0;
    std::vector<std::uint32_t> places;
    std::vector<Message> messages;
    const auto close_batch = [&] {
      if (!places.empty())
        peer_.send(to, Channels<Message>::along_edges, {std::exchange(places, {}), std::exchange(messages, {})});
    };
    addressed_.drain([&](std::uint32_t slot) {
      for (; slot >= graph_.slots_of(to).end; ++to) close_batch();
      places.push_back(graph_.places()[slot]);
      messages.push_back(std::move(outgoing_[slot]));
    });
    close_batch();
  }

  void pull() {
    const Rows& sources = graph_.sources();
    const Message* const announced = announced_.data();
    // The processor cannot look far ahead by itself, since it mispredicts the ends of rows.
    const auto fetch = [&, entries = std::span(sources.entries)](std::size_t edge) -> const Message& {
      constexpr std::size_t lookahead = 48;
      if (edge + lookahead < entries.size()) __builtin_prefetch(&announced[entries[edge + lookahead]]);
      return announced[entries[edge]];
    };
    const auto fill = [&](Range slots, Message* totals) {
      for (std::size_t slot = slots.begin; slot < slots.end; ++slot) {
        std::size_t edge = sources.starts[slot];
        Message total = fetch(edge);
        while (++edge < sources.starts[slot + 1]) total = Combiner{}(std::move(total), fetch(edge));
        *totals++ = std::move(total);
      }
    };
    // All are made before any is sent, since a large send waits for its receiver, which is busy with the same.
    std::vector<typename Channels<Message>::List> batches(static_cast<std::size_t>(peer_.count()));
    for (int to = 0; to < peer_.count(); ++to) {
      const Range slots = graph_.slots_of(to);
      if constexpr (Plain<Message>) {
        Buffer<Message> buffer = peer_.allocate<Message>(slots.size());
        fill(slots, buffer.data());
        batches[to] = buffer.freeze();
      } else {
        batches[to].resize(slots.size());
        fill(slots, batches[to].data());
      }
    }
    for (int to = 0; to < peer_.count(); ++to) {
      if (const Range slots = graph_.slots_of(to); !slots.empty()) {
        peer_.send(to, Channels<Message>::along_edges,
                   {graph_.places().slice(slots.begin, slots.size()), std::move(batches[to])});
      }
    }
  }

  Peer& peer_;
  Shard& graph_;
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
  Post(Peer& peer, Shard& graph) : peer_(peer), graph_(graph), batches_(static_cast<std::size_t>(peer.count())) {}

  void to_neighbours(std::uint32_t vertex, const Message& message) {
    for (const std::uint32_t slot : graph_.edges()[vertex]) along(slot, message);
  }

  void along(std::uint32_t slot, const Message& message) {
    auto& [places, messages] = batches_[static_cast<std::size_t>(graph_.owner(graph_.slot_ids()[slot]))];
    places.push_back(graph_.places()[slot]);
    messages.push_back(message);
  }

  void send() {
    for (int to = 0; to < peer_.count(); ++to) {
      auto [places, messages] = std::exchange(batches_[static_cast<std::size_t>(to)], {});
      if (!places.empty()) peer_.send(to, Channels<Message>::along_edges, {std::move(places), std::move(messages)});
    }
  }

  template <class Visit>
  void deliver(Visit visit) {
    std::vector<std::pair<std::uint32_t, Message>> arrived;
    Channels<Message>::receive(
        peer_, graph_, [&](std::uint32_t vertex, const Message& message) { arrived.emplace_back(vertex, message); });
    std::ranges::stable_sort(arrived, {}, &std::pair<std::uint32_t, Message>::first);
    std::vector<Message> messages;
    for (auto next = arrived.begin(); next != arrived.end(); messages.clear()) {
      const std::uint32_t vertex = next->first;
      for (; next != arrived.end() && next->first == vertex; ++next) messages.push_back(std::move(next->second));
      visit(vertex, std::span<const Message>(messages));
    }
  }

 private:
  Peer& peer_;
  Shard& graph_;
  std::vector<std::pair<std::vector<std::uint32_t>, std::vector<Message>>> batches_;
};

}  // namespace bsp::graph::detail
