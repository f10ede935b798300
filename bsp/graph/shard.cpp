#include <malloc.h>

#include <bit>

#include <bsp/folds.hpp>
#include <bsp/graph/detail/shard.hpp>

#include "edge_bins.hpp"
#include "edge_buffer.hpp"

namespace bsp::graph::detail {

/// What a vertex's owner tells a peer that has read some of its edges.
struct Shard::Placement {
  std::uint32_t index;
  /// Where that peer's next edge from it goes.
  std::uint32_t position;
};

namespace {

struct Mention {
  VertexId id;
  std::uint64_t degree;
};

struct Placed {
  std::uint32_t position;
  std::uint32_t target;
};

constexpr Channel<Array<Mention>> mentions{"graph mentions"};
constexpr Channel<std::pair<Array<Placed>, Array<double>>> placed_edges{"graph edges"};
constexpr Channel<Array<std::uint32_t>> id_requests{"graph id requests"};
constexpr Channel<Array<VertexId>> id_replies{"graph ids"};

template <class T>
int part_of(const std::vector<T>& bounds, std::type_identity_t<T> value) {
  return static_cast<int>(std::ranges::upper_bound(bounds, value) - bounds.begin());
}

}  // namespace

Shard::Shard(Peer& peer, const GraphInput& input, EdgeRules rules) : self_(peer.index()) {
  rules.undirected = rules.undirected || input.undirected();
  {
    // The table of small ids then takes no more than the edges do.
    EdgeBuffer read(rules, std::max<std::size_t>(GraphInput::bytes(peer) / 8, 1 << 16));
    input.read(peer, rules, read);
    std::vector<std::uint32_t> sorted = read.finish();
    choose_owners(peer, read, sorted);
    LargeVector<Placement> placements = number_vertices(peer, read, std::exchange(sorted, {}));
    read.ids = std::vector<VertexId>();
    read.degrees = LargeVector<std::uint32_t>();
    move_edges(peer, read, std::move(placements), rules);
  }
  make_slots(peer);
}

int Shard::owner(VertexId id) const { return part_of(boundaries_, id); }

std::optional<std::uint32_t> Shard::find(VertexId id) const {
  const auto found = std::ranges::lower_bound(ids_, id);
  return found != ids_.end() && *found == id ? std::optional(static_cast<std::uint32_t>(found - ids_.begin()))
                                             : std::nullopt;
}

/// Each peer cuts its ids into runs of equal load, and the runs of all peers are dealt out in order.
void Shard::choose_owners(Peer& peer, const EdgeBuffer& read, std::span<const std::uint32_t> sorted) {
  constexpr std::uint64_t runs_for_a_peer = 256;
  const std::uint64_t load = std::accumulate(read.degrees.begin(), read.degrees.end(), sorted.size());
  std::vector<Mention> runs;
  for (const std::uint32_t number : sorted) {
    if (runs.empty() || runs.back().degree > load / runs_for_a_peer) runs.push_back({read.ids[number], 0});
    runs.back().degree += read.degrees[number] + 1;
  }
  std::vector<Mention> all;
  for (const auto& some : peer.gather(0, runs)) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all, {}, &Mention::id);
  const std::uint64_t total =
      std::transform_reduce(all.begin(), all.end(), std::uint64_t{0}, std::plus{}, std::mem_fn(&Mention::degree));
  std::uint64_t before = 0;
  for (const Mention& run : all) {
    while (boundaries_.size() < before * peer.count() / total) boundaries_.push_back(run.id);
    before += run.degree;
  }
  boundaries_ = peer.broadcast(0, boundaries_);
}

LargeVector<Shard::Placement> Shard::number_vertices(Peer& peer, const EdgeBuffer& read,
                                                     std::span<const std::uint32_t> sorted) {
  static constexpr Channel<Array<Placement>> replies{"graph placements"};
  for (auto next = sorted.begin(); next != sorted.end();) {
    const int to = owner(read.ids[*next]);
    std::vector<Mention> some;
    for (; next != sorted.end() && owner(read.ids[*next]) == to; ++next)
      some.push_back({read.ids[*next], read.degrees[*next]});
    peer.send(to, mentions, std::move(some));
  }
  peer.sync();

  for (const auto& [from, some] : peer.messages(mentions)) {
    for (const Mention& mention : some) ids_.push_back(mention.id);
  }
  std::ranges::stable_sort(ids_);  // A merge sort, which makes use of the sorted runs.
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  ids_.shrink_to_fit();
  first_indices_ = {0};
  for (const std::size_t count : peer.all_gather(ids_.size())) first_indices_.push_back(first_indices_.back() + count);
  if (vertex_count() >= UINT32_MAX) throw InputError("a graph has at most 2^32 - 2 vertices");

  const auto for_each_place = [&](const Array<Mention>& some, auto visit) {
    auto place = ids_.begin();
    for (const Mention& mention : some) {
      if (*place != mention.id) ++place;
      if (*place != mention.id) place = std::lower_bound(place, ids_.end(), mention.id);
      visit(static_cast<std::size_t>(place - ids_.begin()), mention.degree);
    }
  };
  std::uint64_t edge_count = 0;
  edges_.starts.assign(ids_.size() + 1, 0);
  for (const auto& [from, some] : peer.messages(mentions)) {
    for_each_place(some, [&](std::size_t place, std::uint64_t degree) {
      edges_.starts[place + 1] += static_cast<std::uint32_t>(degree);
      edge_count += degree;
    });
  }
  if (edge_count >= UINT32_MAX) throw InputError("a peer holds at most 2^32 - 1 edges; use more peers");
  source_count_ = edges_.starts.size() - static_cast<std::size_t>(std::ranges::count(edges_.starts, 0));
  std::partial_sum(edges_.starts.begin(), edges_.starts.end(), edges_.starts.begin());
  // Senders come in the order of their splits, so each vertex's edges keep the order of the files.
  LargeVector<std::uint32_t> next = edges_.starts;
  for (const auto& [from, some] : peer.messages(mentions)) {
    std::vector<Placement> reply;
    reply.reserve(some.size());
    for_each_place(some, [&](std::size_t place, std::uint64_t degree) {
      reply.push_back({static_cast<std::uint32_t>(first_indices_[self_] + place), next[place]});
      next[place] += static_cast<std::uint32_t>(degree);
    });
    peer.send(from, replies, std::move(reply));
  }
  peer.sync();

  LargeVector<Placement> placements(sorted.size());
  auto number = sorted.begin();
  for (const auto& [from, reply] : peer.messages(replies)) {
    for (const Placement placement : reply) placements[*number++] = placement;
  }
  return placements;
}

void Shard::send_edges(Peer& peer, const EdgeChunk& chunk, std::span<Placement> placements,
                       const EdgeRules& rules) const {
  std::vector<std::pair<std::vector<Placed>, std::vector<double>>> outgoing(peer.count());
  const auto add = [&](Placement& source, Placement target, std::size_t edge) {
    std::size_t to = 0;
    // A search with no branch on the data, which would be mispredicted half of the time.
    for (std::size_t span = outgoing.size(); span > 1; span -= span / 2)
      to += source.index >= first_indices_[to + span / 2] ? span / 2 : 0;
    outgoing[to].first.push_back({source.position++, target.index});
    if (rules.weighted) outgoing[to].second.push_back(chunk.weights[edge]);
  };
  constexpr std::size_t lookahead = 16;
  for (std::size_t edge = 0; edge < chunk.ends.size(); ++edge) {
    const auto coming = chunk.ends[std::min(edge + lookahead, chunk.ends.size() - 1)];
    __builtin_prefetch(&placements[coming.first]);
    __builtin_prefetch(&placements[coming.second]);
    const auto [source, target] = chunk.ends[edge];
    add(placements[source], placements[target], edge);
    if (rules.undirected && source != target) add(placements[target], placements[source], edge);
  }
  for (int to = 0; to < peer.count(); ++to) {
    if (!outgoing[to].first.empty())
      peer.send(to, placed_edges, {std::move(outgoing[to].first), std::move(outgoing[to].second)});
  }
}

/// A chunk in each superstep, so that the edges are never held twice.
void Shard::move_edges(Peer& peer, EdgeBuffer& read, LargeVector<Placement> placements, EdgeRules rules) {
  if (!rules.weighted) edges_.entries.resize(edges_.starts.back());
  EdgeBins bins(rules.weighted ? edges_.starts.back() : 0);

  for (std::size_t chunks = peer.all_reduce(read.chunks.size(), Max{}); chunks > 0; --chunks) {
    EdgeChunk chunk;
    if (!read.chunks.empty()) {
      chunk = std::move(read.chunks.front());
      read.chunks.pop_front();
    }
    send_edges(peer, chunk, placements, rules);
    peer.sync();
    for (const auto& [from, some] : peer.messages(placed_edges)) {
      const double* weight = some.second.data();
      for (const auto [position, target] : some.first) {
        if (rules.weighted) {
          bins.add(position, target, *weight++);
        } else {
          edges_.entries[position] = target;
        }
      }
    }
    if (rules.weighted) ::malloc_trim(0);
  }
  bins.empty_into(edges_.entries, weights_);
}

/// Turns the targets from indices into slots.
void Shard::make_slots(Peer& peer) {
  constexpr std::size_t word_bits = 32;
  struct Word {
    std::uint32_t reached = 0;
    std::uint32_t slots_before = 0;
  };
  std::vector<Word> words(vertex_count() / word_bits + 1);
  for (const std::uint32_t target : edges_.entries) words[target / word_bits].reached |= 1U << target % word_bits;
  for (std::size_t word = 1; word < words.size(); ++word) {
    words[word].slots_before = words[word - 1].slots_before + std::popcount(words[word - 1].reached);
  }
  const auto slot_of = [&](std::uint64_t index) -> std::uint32_t {
    const Word word = words[index / word_bits];
    return word.slots_before + std::popcount(word.reached & ((1U << index % word_bits) - 1));
  };
  for (std::uint32_t& target : edges_.entries) target = slot_of(target);
  for (const std::uint64_t index : first_indices_) first_slots_.push_back(slot_of(index));

  Buffer<std::uint32_t> places = peer.allocate<std::uint32_t>(first_slots_.back());
  std::uint32_t* place = places.data();
  for (int owner = 0; owner < peer.count(); ++owner) {
    for (std::uint64_t index = first_indices_[owner]; index < first_indices_[owner + 1]; ++index) {
      if ((words[index / word_bits].reached >> index % word_bits & 1U) != 0)
        *place++ = static_cast<std::uint32_t>(index - first_indices_[owner]);
    }
  }
  places_ = places.freeze();

  for (int to = 0; to < peer.count(); ++to) {
    if (const Range slots = slots_of(to); !slots.empty())
      peer.send(to, id_requests, places_.slice(slots.begin, slots.size()));
  }
  peer.sync();
  for (const auto& [from, wanted] : peer.messages(id_requests)) {
    std::vector<VertexId> reply(wanted.size());
    std::ranges::transform(wanted, reply.begin(), [&](std::uint32_t at) { return ids_[at]; });
    peer.send(from, id_replies, std::move(reply));
  }
  peer.sync();
  slot_ids_.reserve(places_.size());
  for (const auto& [from, reply] : peer.messages(id_replies))
    slot_ids_.insert(slot_ids_.end(), reply.begin(), reply.end());
}

const Rows& Shard::sources() {
  if (sources_.entries.size() == edges_.entries.size()) return sources_;
  // Each count lies two places on, so that filling the rows leaves every start where it belongs.
  sources_.starts.assign(places_.size() + 2, 0);
  for (const std::uint32_t slot : edges_.entries) ++sources_.starts[slot + 2];
  std::partial_sum(sources_.starts.begin(), sources_.starts.end(), sources_.starts.begin());
  sources_.entries.resize(edges_.entries.size());
  for (std::uint32_t vertex = 0; vertex < ids_.size(); ++vertex) {
    for (const std::uint32_t slot : edges_[vertex]) sources_.entries[sources_.starts[slot + 1]++] = vertex;
  }
  return sources_;
}

}  // namespace bsp::graph::detail
