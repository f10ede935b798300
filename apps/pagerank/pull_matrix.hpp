#pragma once

#include <bsp/graph/topology.hpp>

namespace pagerank {

/// A peer's in-edges, laid out for summing a value over the sources of each vertex many times.
///
/// The sources that most edges read get neighbouring positions, so that they stay in the cache. The rows are in the
/// order of their lengths, so that the processor foresees where each ends.
class PullMatrix {
 public:
  /// A collective.
  explicit PullMatrix(const bsp::graph::Graph& graph);

  /// Returns the place of each row's vertex.
  [[nodiscard]] std::span<const std::uint32_t> places() const { return places_; }
  /// Returns the total weight of the edges that leave each row's vertex.
  [[nodiscard]] std::span<const double> out_weights() const { return out_weights_; }

  /// Sets what the vertex of a row gives to each of its out-edges, for each unit of weight.
  void give(std::size_t row, double share) {
    __builtin_prefetch(&shares_[own_positions_[std::min(row + 48, own_positions_.size() - 1)]], 1);
    shares_[own_positions_[row]] = share;
  }
  /// A collective that adds up, for each row, what its in-edges have been given.
  void multiply(std::span<double> sums);

 private:
  void place_sources(std::span<const std::uint32_t> uses);
  void copy_rows();
  /// A collective that scales the edges that leave each vertex so that they weigh 1 together.
  void turn_weights_into_chances();
  template <class Weights>
  void add_up_rows(Weights weights, std::span<double> sums) const;

  const bsp::graph::Graph* graph_;
  /// By slot.
  bsp::graph::LargeVector<std::uint32_t> positions_;
  /// By position.
  bsp::graph::LargeVector<double> shares_;
  /// By row.
  bsp::graph::LargeVector<std::uint32_t> places_;
  bsp::graph::LargeVector<std::uint32_t> own_positions_;
  bsp::graph::LargeVector<double> out_weights_;
  bsp::graph::LargeVector<std::uint32_t> starts_;
  /// By edge. The sources are positions.
  bsp::graph::EdgeArray<std::uint32_t> sources_;
  bsp::graph::Weights weights_;
};

}  // namespace pagerank
