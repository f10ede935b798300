#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>

#include <bsp/graph/detail/large_vector.hpp>
#include <bsp/graph/input.hpp>

namespace bsp::graph::detail {

struct EdgeChunk {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ends;
  std::vector<double> weights;
};

/// The edges that one peer has read, at eight bytes each: their ids are replaced by numbers, in order of appearance.
class EdgeBuffer final : public EdgeSink {
 public:
  /// Ids below `direct_limit` index a table, and the others are hashed.
  EdgeBuffer(EdgeRules rules, std::size_t direct_limit) : rules_(rules), direct_limit_(direct_limit) {}

  void vertex(VertexId id) override { number_of(id); }

  void edge(VertexId source, VertexId target, double weight) override {
    for (const VertexId id : {source, target}) {
      if (id < direct_.size()) __builtin_prefetch(&direct_[id]);
      if (id >= direct_limit_ && !hashed_.empty()) __builtin_prefetch(&hashed_[first_probe(id)]);
    }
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
  std::vector<VertexId> ids;
  LargeVector<std::uint32_t> degrees;
  std::deque<EdgeChunk> chunks;

 private:
  static constexpr std::size_t batch_edges = 512;
  static constexpr std::size_t chunk_edges = std::size_t{1} << 18;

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
    if (chunks.empty() || chunks.back().ends.size() >= chunk_edges) chunks.emplace_back().ends.reserve(chunk_edges);
    EdgeChunk& chunk = chunks.back();
    edges_ += pending_.size() * (rules_.undirected ? 2 : 1);
    if (edges_ >= UINT32_MAX) throw InputError("a peer reads at most 2^32 - 1 edges; use more peers");
    for (const Edge& edge : pending_) {
      const std::uint32_t source = number_of(edge.source);
      const std::uint32_t target = number_of(edge.target);
      chunk.ends.emplace_back(source, target);
      if (rules_.weighted) chunk.weights.push_back(edge.weight);
    }
    // A loop of its own is short enough for its cache misses to overlap.
    for (const auto& [source, target] : std::span(chunk.ends).last(pending_.size())) {
      ++degrees[source];
      if (rules_.undirected && source != target) ++degrees[target];
    }
    pending_.clear();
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

  EdgeRules rules_;
  std::size_t direct_limit_;
  std::vector<Edge> pending_;
  std::size_t edges_ = 0;
  LargeVector<std::uint32_t> direct_;
  LargeVector<Slot> hashed_;
  std::size_t hashed_count_ = 0;
};

}  // namespace bsp::graph::detail
