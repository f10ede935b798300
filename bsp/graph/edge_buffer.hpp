#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include <bsp/graph/edge_store.hpp>
#include <bsp/graph/input.hpp>
#include <bsp/graph/large_vector.hpp>

namespace bsp::graph::detail {

struct EdgeChunk {
  struct Ends {
    std::uint32_t source;
    std::uint32_t target;
  };

  EdgeArray<Ends> ends;
  /// It is empty if all edges of the chunk weigh 1.
  EdgeArray<double> weights{};
  std::size_t size = 0;
};

/// What loading takes at its peak for each vertex that a peer's edges name.
inline constexpr std::size_t loading_bytes_for_a_vertex = 48;

/// The edges that one peer has read, at eight bytes each: their ids are replaced by numbers, in order of appearance.
class EdgeBuffer final : public EdgeSink {
 public:
  /// Ids below `direct_limit` index a table, and the others are hashed. An edge that `is_mirrored` counts for both its
  /// ends, and one that `is_reversed` is held from its target to its source.
  EdgeBuffer(EdgeStore& store, bool is_mirrored, bool is_reversed, std::size_t direct_limit)
      : store_(&store), is_mirrored_(is_mirrored), is_reversed_(is_reversed), direct_limit_(direct_limit) {}

  void vertex(VertexId id) override { number_of(id); }

  void edge(VertexId source, VertexId target, double weight) override {
    for (const VertexId id : {source, target}) {
      if (id < direct_.size()) __builtin_prefetch(&direct_[id]);
      if (id >= direct_limit_ && !hashed_.empty()) __builtin_prefetch(&hashed_[first_probe(id)]);
    }
    if (is_reversed_) std::swap(source, target);
    pending_.emplace_back(source, target, weight);
    if (pending_.size() == batch_edges) flush();
  }

  /// Call it after the last edge. Returns the numbers in the order of their ids.
  std::vector<std::uint32_t> finish() {
    flush();
    std::vector<std::uint32_t> sorted;
    sorted.reserve(ids.size());
    for (const std::uint32_t entry : std::exchange(direct_, {})) {
      if (entry != 0) sorted.push_back(entry - 1);
    }
    std::erase_if(hashed_, [](const Slot& slot) { return slot.entry == 0; });
    std::ranges::sort(hashed_, {}, &Slot::id);
    for (const Slot& slot : std::exchange(hashed_, {})) sorted.push_back(slot.entry - 1);
    return sorted;
  }

  /// By number.
  LargeVector<VertexId> ids;
  LargeVector<std::uint32_t> degrees;
  std::deque<EdgeChunk> chunks;
  /// The bytes that hold every weight exactly: 0 if all are 1, and otherwise those of a float or a double.
  std::size_t weight_bytes = 0;

 private:
  static constexpr std::size_t batch_edges = 512;
  static constexpr std::size_t least_chunk_edges = std::size_t{1} << 18;

  /// An entry is one more than a number, or 0 for none.
  struct Slot {
    VertexId id = 0;
    std::uint32_t entry = 0;
  };

  struct Edge {
    VertexId source;
    VertexId target;
    double weight;
  };

  /// Edges wait for it in a batch, so that their entries have reached the cache.
  void flush() {
    edges_ += pending_.size() * (is_mirrored_ ? 2 : 1);
    if (edges_ >= UINT32_MAX) throw InputError("a peer reads at most 2^32 - 1 edges; use more peers");
    if (chunks.empty() || chunks.back().size + pending_.size() > chunks.back().ends.size()) {
      store_->reserve_for_vertices(ids.size() * loading_bytes_for_a_vertex);
      // A chunk may be a scratch file, so their number must grow more slowly than the edges.
      chunks.push_back({store_->allocate<EdgeChunk::Ends>(std::max(least_chunk_edges, std::bit_floor(edges_ / 32)))});
    }
    EdgeChunk& chunk = chunks.back();
    const auto added = chunk.ends.subspan(chunk.size, pending_.size());
    for (const Edge& edge : pending_) {
      chunk.ends[chunk.size] = {number_of(edge.source), number_of(edge.target)};
      __builtin_prefetch(&degrees[chunk.ends[chunk.size].source]);
      if (edge.weight != 1 || !chunk.weights.empty()) add_weight(chunk, edge.weight);
      ++chunk.size;
    }
    // A loop of its own is short enough for its cache misses to overlap.
    for (const auto [source, target] : added) {
      ++degrees[source];
      if (is_mirrored_ && source != target) ++degrees[target];
    }
    pending_.clear();
  }

  void add_weight(EdgeChunk& chunk, double weight) {
    if (chunk.weights.empty()) {
      chunk.weights = store_->allocate<double>(chunk.ends.size());
      std::fill_n(chunk.weights.begin(), chunk.size, 1);
    }
    chunk.weights[chunk.size] = weight;
    weight_bytes = std::max(weight_bytes, static_cast<float>(weight) == weight ? sizeof(float) : sizeof(double));
  }

  std::uint32_t number_of(VertexId id) {
    if (id < direct_limit_ && id >= direct_.size())
      direct_.resize(std::min<std::size_t>(direct_limit_, std::bit_ceil(id + 1)));
    std::uint32_t& entry = id < direct_limit_ ? direct_[id] : hashed_entry(id);
    if (entry == 0) {
      if (ids.size() + 1 >= UINT32_MAX) throw InputError("a graph has at most 2^32 - 2 vertices");
      ids.push_back(id);
      degrees.push_back(0);
      entry = static_cast<std::uint32_t>(ids.size());
    }
    return entry - 1;
  }

  std::uint32_t& hashed_entry(VertexId id) {
    if (2 * hashed_count_ >= hashed_.size()) {
      for (const Slot& slot :
           std::exchange(hashed_, LargeVector<Slot>(std::max<std::size_t>(2 * hashed_.size(), 1024)))) {
        if (slot.entry != 0) slot_for(slot.id) = slot;
      }
    }
    Slot& slot = slot_for(id);
    if (slot.entry == 0) ++hashed_count_;
    slot.id = id;
    return slot.entry;
  }

  [[nodiscard]] std::size_t first_probe(VertexId id) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (id ^ id >> 32) * golden_ratio >> (64 - std::countr_zero(hashed_.size()));
  }

  Slot& slot_for(VertexId id) {
    for (std::size_t probe = first_probe(id);; ++probe) {
      Slot& slot = hashed_[probe & (hashed_.size() - 1)];
      if (slot.entry == 0 || slot.id == id) return slot;
    }
  }

  EdgeStore* store_;
  bool is_mirrored_;
  bool is_reversed_;
  std::size_t direct_limit_;
  std::vector<Edge> pending_;
  std::size_t edges_ = 0;
  LargeVector<std::uint32_t> direct_;
  LargeVector<Slot> hashed_;
  std::size_t hashed_count_ = 0;
};

}  // namespace bsp::graph::detail
