#include "loader.hpp"

#include <malloc.h>

#include <bsp/folds.hpp>

#include "edge_buffer.hpp"
#include "regroup.hpp"
#include "row_filler.hpp"

namespace bsp::graph::detail {
namespace {

/// Its id and the start of its row.
constexpr std::size_t for_an_own_vertex = sizeof(VertexId) + sizeof(std::uint32_t);

/// Vertices that one peer has read of, in the order of their ids, each with the number of edges that it has read from
/// it.
struct Mentions {
  Array<VertexId> ids;
  Array<std::uint32_t> degrees;

  auto fields() { return std::tie(ids, degrees); }
};

/// What a vertex's owner tells a peer that has read some of its edges.
struct Placement {
  std::uint32_t number;
  /// Where that peer's next edge from it goes.
  std::uint32_t position;
};

/// Takes the vertices out of `read`.
Mentions take_mentions(EdgeBuffer& read, std::span<const std::uint32_t> sorted) {
  const auto in_order = [&]<class T>(LargeVector<T> values) {
    auto ordered = std::make_shared<LargeVector<T>>(sorted.size());
    std::ranges::transform(sorted, ordered->begin(), [&](std::uint32_t number) { return values[number]; });
    return Array<T>::view_of(ordered, *ordered);
  };
  return {in_order(std::move(read.ids)), in_order(std::move(read.degrees))};
}

/// Returns the least id of each peer but the first. Each peer cuts its ids into runs of equal load, and the runs of all
/// peers are dealt out in order.
///
/// A checkpoint holds values by place, so a change to this choice would misplace those of earlier releases.
std::vector<VertexId> choose_boundaries(Peer& peer, const Mentions& read) {
  struct Run {
    VertexId id;
    std::uint64_t load;
  };
  constexpr std::uint64_t runs_for_a_peer = 256;
  const std::uint64_t load = std::accumulate(read.degrees.begin(), read.degrees.end(), read.ids.size());
  std::vector<Run> runs;
  for (std::size_t at = 0; at < read.ids.size(); ++at) {
    if (runs.empty() || runs.back().load > load / runs_for_a_peer) runs.push_back({read.ids[at], 0});
    runs.back().load += read.degrees[at] + 1;
  }
  std::vector<Run> all;
  for (const auto& some : peer.gather(0, runs)) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all, {}, &Run::id);
  const std::uint64_t total =
      std::transform_reduce(all.begin(), all.end(), std::uint64_t{0}, std::plus{}, std::mem_fn(&Run::load));
  std::vector<VertexId> boundaries;
  std::uint64_t before = 0;
  for (const Run& run : all) {
    while (boundaries.size() < before * peer.count() / total) boundaries.push_back(run.id);
    before += run.load;
  }
  return peer.broadcast(0, boundaries);
}

std::vector<Mentions> tell_owners(Peer& peer, const Mentions& read, std::span<const VertexId> boundaries) {
  std::vector<Mentions> outgoing;
  std::size_t start = 0;
  for (std::size_t to = 0; to < static_cast<std::size_t>(peer.count()); ++to) {
    const VertexId* const end =
        to < boundaries.size() ? std::ranges::lower_bound(read.ids, boundaries[to]) : read.ids.end();
    const std::size_t count = static_cast<std::size_t>(end - read.ids.begin()) - start;
    outgoing.push_back({read.ids.slice(start, count), read.degrees.slice(start, count)});
    start += count;
  }
  return peer.all_to_all(std::move(outgoing));
}

/// The vertices that a peer owns.
class OwnVertices {
 public:
  OwnVertices(Peer& peer, std::span<const Mentions> heard) {
    std::vector<VertexId> all;
    all.reserve(std::transform_reduce(heard.begin(), heard.end(), std::size_t{0}, std::plus{},
                                      [](const Mentions& some) { return some.ids.size(); }));
    for (const Mentions& some : heard) all.insert(all.end(), some.ids.begin(), some.ids.end());
    std::ranges::stable_sort(all);  // A merge sort, which makes use of the sorted runs.
    ids = std::vector<VertexId>(all.begin(), std::unique(all.begin(), all.end()));
    numbering = Numbering(peer, ids.size());
    std::uint64_t edges = 0;
    starts.resize(ids.size() + 1);
    for (const Mentions& some : heard) {
      for_each_place(some, [&](std::size_t place, std::uint32_t degree) {
        starts[place + 1] += degree;
        edges += degree;
      });
    }
    if (edges >= UINT32_MAX) throw InputError("a peer holds at most 2^32 - 1 edges; use more peers");
    add_up_starts(starts);
  }

  /// Senders come in the order of their splits, so each vertex's edges keep the order of the files.
  [[nodiscard]] std::vector<Array<Placement>> place_edges(std::vector<Mentions> heard) const {
    std::vector<std::uint32_t> next = starts;
    std::vector<Array<Placement>> replies;
    for (Mentions& some : heard) {
      std::vector<Placement> reply;
      reply.reserve(some.ids.size());
      for_each_place(std::exchange(some, {}),
                     [&, first = numbering.own().begin](std::size_t place, std::uint32_t degree) {
                       reply.push_back({static_cast<std::uint32_t>(first + place), next[place]});
                       next[place] += degree;
                     });
      replies.emplace_back(std::move(reply));
    }
    return replies;
  }

  Array<VertexId> ids;
  Numbering numbering;
  std::vector<std::uint32_t> starts;

 private:
  template <class Visit>
  void for_each_place(const Mentions& some, Visit visit) const {
    const VertexId* place = ids.begin();
    for (std::size_t at = 0; at < some.ids.size(); ++at) {
      // The next is seldom far, so a few steps come before a search of all the rest.
      for (int steps = 0; steps < 8 && *place != some.ids[at]; ++steps) ++place;
      if (*place != some.ids[at]) place = std::lower_bound(place, ids.end(), some.ids[at]);
      visit(static_cast<std::size_t>(place - ids.begin()), some.degrees[at]);
    }
  }
};

/// Frees each chunk once it is sent, so that the edges are never held twice.
template <class Weight>
NumberedRows move_edges(std::deque<EdgeChunk> chunks, std::span<Placement> placements, OwnVertices& own,
                        EdgeStore& store, bool is_mirrored) {
  RowFiller<Weight> filler(store, own.starts.back());
  Shuffle<PlacedEdge<Weight>> shuffle(own.numbering.peer(), [&](auto edges) { filler.add(edges); });
  for (; !chunks.empty(); chunks.pop_front()) {
    const EdgeChunk& chunk = chunks.front();
    const auto add = [&](Placement& source, Placement target, [[maybe_unused]] std::size_t edge) {
      PlacedEdge<Weight> placed{source.position++, target.number};
      if constexpr (!std::same_as<Weight, Nothing>)
        placed.weight = chunk.weights.empty() ? 1 : static_cast<Weight>(chunk.weights[edge]);
      shuffle.add(own.numbering.owner(source.number), placed);
    };
    constexpr std::size_t lookahead = 32;
    for (std::size_t edge = 0; edge < chunk.size; ++edge) {
      const auto coming = chunk.ends[std::min(edge + lookahead, chunk.size - 1)];
      __builtin_prefetch(&placements[coming.source]);
      __builtin_prefetch(&placements[coming.target]);
      const auto [source, target] = chunk.ends[edge];
      add(placements[source], placements[target], edge);
      if (is_mirrored && source != target) add(placements[target], placements[source], edge);
    }
  }
  shuffle.finish();
  return std::move(filler).finish(std::move(own.starts));
}

}  // namespace

void reserve_for_vertices(Peer& peer, EdgeStore& store, std::uint64_t bytes) {
  store.reserve_for_vertices(bytes);
  // Inputs that are held in memory have already been taken off the budget.
  const std::uint64_t lacking = peer.all_reduce(bytes - std::min(bytes, peer.memory()), Max{});
  if (lacking == 0) return;
  constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
  throw InputError(
      fmt::format("the vertices of this graph need {}M in a peer, which has {}M; raise --memory, or use more "
                  "peers. Its edges may exceed the budget",
                  (peer.memory() + lacking) / mebibyte + 1, peer.memory() / mebibyte));
}

void reserve_for_algorithm(const Graph& graph, const Needs& needs) {
  reserve_for_vertices(graph.peer(), graph.store(),
                       graph.size() * for_an_own_vertex + graph.slots().size() * needs.bytes_for_a_slot +
                           graph.vertex_count() * needs.bytes_for_every_vertex);
}

Graph build_graph(Peer& peer, const Needs& needs, IdKind kind, std::size_t bytes,
                  const std::function<void(NameTable&, EdgeSink&)>& read_edges) {
  const auto store = std::make_shared<EdgeStore>(peer);
  const bool is_mirrored = needs.direction == Direction::both_ways;
  const bool is_reversed = needs.direction == Direction::in;
  // The table of small ids then takes no more than the edges do, and a part of the budget.
  const std::size_t direct_limit = std::max<std::size_t>(std::min<std::size_t>(bytes / 8, peer.memory() / 16), 1 << 16);
  EdgeBuffer read(*store, is_mirrored, is_reversed, direct_limit);
  auto names = std::make_unique<NameTable>();
  read_edges(*names, read);
  std::vector<std::uint32_t> sorted = read.finish();
  constexpr std::size_t sorting_bytes_for_a_name = 96;
  const std::size_t for_names = names->names().size() * sorting_bytes_for_a_name + 3 * names->names().letters.size();
  // A peer's slots are not known yet, but they are about as many as the vertices that it has read of.
  const std::size_t for_algorithm = for_an_own_vertex + needs.bytes_for_a_slot + needs.bytes_for_every_vertex;
  reserve_for_vertices(peer, *store, sorted.size() * std::max(loading_bytes_for_a_vertex, for_algorithm) + for_names);

  std::optional<SortedNames> sorted_names;
  if (kind == IdKind::text) {
    sorted_names.emplace(peer, std::exchange(names, nullptr)->names());
    for (VertexId& id : read.ids) id = sorted_names->id_of(id);
    std::ranges::sort(sorted, {}, [&](std::uint32_t number) { return read.ids[number]; });
  }
  Mentions mentions = take_mentions(read, sorted);
  std::vector<VertexId> boundaries = choose_boundaries(peer, mentions);
  Texts texts = sorted_names ? sorted_names->take_own(peer, boundaries) : Texts();
  sorted_names.reset();

  std::vector<Mentions> heard = tell_owners(peer, std::exchange(mentions, {}), boundaries);
  OwnVertices own(peer, heard);
  LargeVector<Placement> placements;
  {
    const std::vector<Array<Placement>> replies = peer.all_to_all(own.place_edges(std::move(heard)));
    placements.resize(sorted.size());
    auto number = sorted.begin();
    for (const Array<Placement>& reply : replies) {
      for (const Placement placement : reply) placements[*number++] = placement;
    }
  }
  sorted = std::vector<std::uint32_t>();
  ::malloc_trim(0);

  const std::size_t weight_bytes = peer.all_reduce(read.weight_bytes, Max{});
  const auto move = weight_bytes == 0               ? move_edges<Nothing>
                    : weight_bytes == sizeof(float) ? move_edges<float>
                                                    : move_edges<double>;
  const NumberedRows rows = move(std::move(read.chunks), placements, own, *store, is_mirrored);
  placements = LargeVector<Placement>();
  Graph graph(VertexIds(peer, kind, std::move(boundaries), own.ids, std::move(texts)), own.numbering, store,
              is_reversed ? NumberedRows() : rows, is_reversed ? rows : NumberedRows(), is_mirrored);
  reserve_for_algorithm(graph, needs);
  return needs.direction == Direction::out_and_in ? graph.with_in_edges() : graph;
}

}  // namespace bsp::graph::detail
