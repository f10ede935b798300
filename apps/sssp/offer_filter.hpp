#pragma once

#include <bit>

#include <bsp/graph/topology.hpp>

namespace sssp {

/// A distance for the vertex of a slot.
struct Candidate {
  double distance;
  std::uint32_t slot;
};

/// Gathers the offers along edges that may improve a distance. It rules out most edges by one byte for each slot, which
/// stays in the cache when the distances do not.
class OfferFilter {
 public:
  /// The most edges that add() takes at once.
  static constexpr std::size_t batch_size = 64;

  /// Distances are told apart in steps of `width`.
  OfferFilter(const bsp::graph::Rows& rows, std::size_t slot_count, double width)
      : slots_(rows.slots.data()), width_(width), bounds_(slot_count, 255) {
    // The small excess makes up for rounding.
    for (std::size_t bound = 0; bound < 255; ++bound) limits_[bound] = (static_cast<double>(bound) + 1.001) * width_;
    limits_.back() = HUGE_VAL;
  }

  /// Notes that a slot has reached `distance`. A change that is not noted only lets more offers through.
  void note(std::uint32_t slot, double distance) {
    bounds_[slot] = static_cast<std::uint8_t>(std::min(distance / width_, 255.0));
  }

  /// Adds the offers that a vertex at `distance` makes along some of its edges. The filter must not be full.
  template <class Weights>
  void add(Weights weights, double distance, bsp::Range edges) {
    // This loop has no store and no branch on the data, so nothing in it waits for a fetch.
    std::uint64_t promising = 0;
    for (std::size_t edge = edges.end; edge-- > edges.begin;)
      promising = 2 * promising + (may_improve(slots_[edge], distance + weights[edge]) ? 1 : 0);
    for (; promising != 0; promising &= promising - 1) {
      const std::size_t edge = edges.begin + static_cast<std::size_t>(std::countr_zero(promising));
      candidates_[candidate_count_++] = {distance + weights[edge], slots_[edge]};
    }
  }

  /// Does what add() does, but leaves out the offers at or above `horizon`, for which it reads only the weight.
  template <class Weights>
  void add_below(double horizon, Weights weights, double distance, bsp::Range edges) {
    std::size_t count = near_count_;
    for (std::size_t edge = edges.begin; edge < edges.end; ++edge) {
      const double offered = distance + weights[edge];
      near_[count] = {offered, edge};
      count += offered < horizon ? 1 : 0;
    }
    near_count_ = count;
  }

  [[nodiscard]] bool is_full() const { return candidate_count_ + near_count_ > capacity - batch_size; }

  /// Empties the filter, and returns the offers that may improve a distance. They last until the next are added.
  std::span<const Candidate> take() {
    const auto near = std::span(near_).first(std::exchange(near_count_, 0));
    // All bounds are fetched first, since the place of each store below depends on those before it.
    std::array<bool, capacity> is_promising{};
    for (std::size_t at = 0; at < near.size(); ++at)
      is_promising[at] = may_improve(slots_[near[at].edge], near[at].distance);
    std::size_t count = std::exchange(candidate_count_, 0);
    for (std::size_t at = 0; at < near.size(); ++at) {
      candidates_[count] = {near[at].distance, slots_[near[at].edge]};
      count += is_promising[at] ? 1 : 0;
    }
    return std::span(candidates_).first(count);
  }

 private:
  static constexpr std::size_t capacity = 5 * batch_size;

  /// An offer below the horizon, whose bound has not been looked at yet.
  struct NearOffer {
    double distance;
    std::size_t edge;
  };

  [[nodiscard]] bool may_improve(std::uint32_t slot, double distance) const {
    return distance < limits_[bounds_[slot]];
  }

  const std::uint32_t* slots_;
  double width_;
  /// By slot, one of the limits that its distance is below.
  bsp::graph::LargeVector<std::uint8_t> bounds_;
  std::array<double, 256> limits_{};
  std::array<Candidate, capacity> candidates_{};
  std::size_t candidate_count_ = 0;
  std::array<NearOffer, capacity> near_{};
  std::size_t near_count_ = 0;
};

}  // namespace sssp
