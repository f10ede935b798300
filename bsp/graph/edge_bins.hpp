#pragma once

#include <malloc.h>

#include <cstdint>

#include <bsp/graph/detail/large_vector.hpp>

namespace bsp::graph::detail {

/// Takes weighted edges in any order of their positions. Stores to the final arrays would touch all their pages at
/// once, while the edges that were read are still held; these bins take memory only as they fill.
class EdgeBins {
 public:
  explicit EdgeBins(std::size_t count) : count_(count), bins_((count + bin_size - 1) / bin_size) {
    for (auto& bin : bins_) bin.reserve(bin_size);
  }

  void add(std::uint32_t position, std::uint32_t target, double weight) {
    bins_[position / bin_size].push_back({position, target, weight});
  }

  /// Each position must have had its edge.
  void empty_into(LargeVector<std::uint32_t>& targets, std::vector<double>& weights) {
    targets.reserve(count_);
    weights.reserve(count_);
    for (auto& bin : bins_) {
      targets.resize(targets.size() + bin.size());
      weights.resize(targets.size());
      for (const Edge& edge : bin) {
        targets[edge.position] = edge.target;
        weights[edge.position] = edge.weight;
      }
      bin = std::vector<Edge>();
      ::malloc_trim(0);
    }
  }

 private:
  static constexpr std::size_t bin_size = std::size_t{1} << 16;

  struct Edge {
    std::uint32_t position;
    std::uint32_t target;
    double weight;
  };

  std::size_t count_;
  std::vector<std::vector<Edge>> bins_;
};

}  // namespace bsp::graph::detail
