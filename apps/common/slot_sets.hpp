#pragma once

#include <numeric>

#include <bsp/graph/topology.hpp>

namespace apps {

/// Disjoint sets of a peer's slots, by union-find. The root of each is its least slot.
class SlotSets {
 public:
  explicit SlotSets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  /// Returns the root of a slot's set.
  std::uint32_t root_of(std::uint32_t slot) {
    for (std::uint32_t parent = parents_[slot]; parent != parents_[parent]; parent = parents_[slot])
      slot = parents_[slot] = parents_[parent];
    return parents_[slot];
  }

  /// Returns false if the two were in one set already.
  bool join(std::uint32_t one, std::uint32_t other) {
    const auto [lesser, greater] = std::minmax({root_of(one), root_of(other)});
    parents_[greater] = lesser;
    return lesser != greater;
  }

  /// Returns the root of each slot. Once the caller has changed them, the sets must not be used again.
  std::span<std::uint32_t> roots() {
    // A parent is less than its child, so it already points at its root.
    for (std::uint32_t& parent : parents_) parent = parents_[parent];
    return parents_;
  }

 private:
  bsp::graph::LargeVector<std::uint32_t> parents_;
};

}  // namespace apps
