#pragma once

#include <bsp/graph/aggregator.hpp>

namespace bsp::graph {

/// What a program's `master` step sees. That step runs in peer 0 alone, before each superstep but the first.
///
/// If the program has a member `state`, of any type with a codec, the step may change it. All vertices then see the new
/// value, and checkpoints hold it.
class Master {
 public:
  /// Internal.
  Master(detail::Aggregates& aggregates, int superstep, std::uint64_t vertex_count)
      : aggregates_(&aggregates), superstep_(superstep), vertex_count_(vertex_count) {}

  /// Returns the number of the superstep that is about to run.
  [[nodiscard]] int superstep() const { return superstep_; }
  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return vertex_count_; }
  /// Returns the fold of what all vertices gave in the last superstep, or nothing if none gave anything.
  template <class T, class Fold>
  [[nodiscard]] const std::optional<T>& aggregated(const Aggregator<T, Fold>& aggregator) const {
    return aggregates_->last(aggregator);
  }

  /// Ends the program before that superstep. Messages on their way are dropped.
  void halt() { has_halted_ = true; }
  /// Returns true if halt() has been called.
  [[nodiscard]] bool has_halted() const { return has_halted_; }

 private:
  detail::Aggregates* aggregates_;
  int superstep_;
  std::uint64_t vertex_count_;
  bool has_halted_ = false;
};

}  // namespace bsp::graph
