/// \file
/// A partitioner says which peer owns a key. Any callable `int(const Key& key, int peer_count)` is one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <bsp/keys.hpp>

namespace bsp {

/// Spreads keys evenly over the peers by their hashes. A key has the same owner in every process and in every run.
struct HashPartitioner {
  /// Returns the index of the peer that owns `key`.
  template <class Key>
  int operator()(const Key& key, int peer_count) const {
    return static_cast<int>(((detail::KeyHash{}(key) >> 32) * static_cast<std::uint64_t>(peer_count)) >> 32);
  }
};

/// Gives each peer a range of keys. Peer i owns those from boundary i - 1 up to, but not including, boundary i.
template <class Key, class Less = std::less<>>
class RangePartitioner {
 public:
  /// Takes the boundaries in any order. There must be fewer of them than there are peers.
  explicit RangePartitioner(std::vector<Key> boundaries) : boundaries_(std::move(boundaries)) {
    std::sort(boundaries_.begin(), boundaries_.end(), Order{});
  }

  /// Chooses the boundaries that cut `sample` into `peer_count` equal parts. Every peer must pass the same sample, or
  /// they will disagree on the owners.
  static RangePartitioner from_sample(std::vector<Key> sample, int peer_count) {
    std::sort(sample.begin(), sample.end(), Order{});
    std::vector<Key> boundaries;
    for (int peer = 1; peer < peer_count && !sample.empty(); ++peer) {
      boundaries.push_back(
          sample[sample.size() * static_cast<std::size_t>(peer) / static_cast<std::size_t>(peer_count)]);
    }
    return RangePartitioner(std::move(boundaries));
  }

  /// Returns the index of the peer that owns `key`.
  int operator()(const Key& key, int /*peer_count*/) const {
    return static_cast<int>(std::upper_bound(boundaries_.begin(), boundaries_.end(), key, Order{}) -
                            boundaries_.begin());
  }

 private:
  using Order = detail::Order<Key, Less>;

  std::vector<Key> boundaries_;
};

}  // namespace bsp
