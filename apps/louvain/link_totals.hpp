#pragma once

#include <bsp/graph/topology.hpp>

namespace louvain {

/// Adds up weights by community, in a time that follows the number of weights.
class LinkTotals {
 public:
  explicit LinkTotals(std::size_t communities) : totals_(communities) {}

  /// Adds the edges of the vertex at `place`, but not those to `left_out`, by the community that each slot is in.
  void add_row(const bsp::graph::Rows& rows, std::uint32_t place, std::size_t left_out,
               const std::uint32_t* communities) {
    touched_.resize(std::max(touched_.size(), count_ + rows[place].size()));
    // A loop of its own lets the fetches overlap.
    const std::span<const std::uint32_t> slots = rows[place];
    std::uint32_t* const found = touched_.data() + count_;
    for (std::size_t at = 0; at < slots.size(); ++at) __builtin_prefetch(&totals_[found[at] = communities[slots[at]]]);
    rows.weights.visit([&](auto weights) {
      std::size_t count = count_;
      for (std::size_t at = 0, edge = rows.starts[place]; at < slots.size(); ++at, ++edge) {
        if (slots[at] == left_out || weights[edge] == 0) continue;
        const std::uint32_t community = found[at];
        touched_[count] = community;
        count += totals_[community] == 0 ? 1 : 0;
        totals_[community] += weights[edge];
      }
      count_ = count;
    });
  }

  [[nodiscard]] double of(std::uint32_t community) const { return totals_[community]; }

  /// Visits each community that has any weight, with its total, and starts afresh.
  template <class Visit>
  void drain(Visit visit) {
    for (const std::uint32_t community : std::span(touched_).first(std::exchange(count_, 0)))
      visit(community, std::exchange(totals_[community], 0));
  }

 private:
  bsp::graph::LargeVector<double> totals_;
  std::vector<std::uint32_t> touched_;
  std::size_t count_ = 0;
};

}  // namespace louvain
