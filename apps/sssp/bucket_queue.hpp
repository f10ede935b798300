#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <bsp/codec.hpp>

namespace sssp {

/// A vertex, by place, with the distance that it had when it was queued.
struct Visit {
  double distance;
  std::uint32_t place;
};

/// Gives back visits in about the order of their distances. Near ones lie in buckets of one width, and the rest in a
/// heap.
class BucketQueue {
 public:
  explicit BucketQueue(double width) : width_(width), buckets_(bucket_count) {}

  void push(Visit visit) {
    const double offset = (visit.distance - base_) / width_;
    if (offset >= bucket_count) {
      far_.push_back(visit);
      std::ranges::push_heap(far_, std::greater{}, &Visit::distance);
      return;
    }
    const auto bucket = static_cast<std::size_t>(std::max(offset, 0.0));
    buckets_[bucket].push_back(visit);
    first_ = std::min(first_, bucket);
  }

  /// Returns where the nearest bucket starts, or infinity if the queue is empty.
  double least() {
    while (first_ < bucket_count && buckets_[first_].empty()) ++first_;
    if (first_ < bucket_count) return base_ + static_cast<double>(first_) * width_;
    return far_.empty() ? HUGE_VAL : far_.front().distance;
  }

  /// Swaps the nearest bucket into `visits`. Returns false if there is none that starts at `limit` or below.
  bool take(double limit, std::vector<Visit>& visits) {
    if (const double start = least(); start > limit || start == HUGE_VAL) return false;
    if (first_ == bucket_count) refill();
    visits.clear();
    std::swap(visits, buckets_[first_]);
    return true;
  }

  void save(bsp::Writer& out) const {
    out.write(base_);
    out.write(buckets_);
    out.write(far_);
  }

  void restore(bsp::Reader& in) {
    in.read(base_);
    in.read(buckets_);
    in.read(far_);
    first_ = 0;
  }

 private:
  static constexpr std::size_t bucket_count = 2048;

  /// Moves the empty buckets on to the nearest of the far visits.
  void refill() {
    base_ = far_.front().distance;
    while (!far_.empty() && (far_.front().distance - base_) / width_ < bucket_count) {
      std::ranges::pop_heap(far_, std::greater{}, &Visit::distance);
      const Visit visit = far_.back();
      far_.pop_back();
      push(visit);
    }
  }

  double width_;
  double base_ = 0;
  std::vector<std::vector<Visit>> buckets_;
  /// All buckets before this one are empty.
  std::size_t first_ = bucket_count;
  std::vector<Visit> far_;
};

}  // namespace sssp
