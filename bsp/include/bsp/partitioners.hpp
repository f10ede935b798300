// A partitioner says which peer owns a key. Any callable `int(const Key& key, int peer_count)` is one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <bsp/keys.hpp>

namespace bsp {

/// Spreads keys evenly.
struct HashPartitioner {
  template <class Key>
  int operator()(const Key& key, int peer_count) const {
    return static_cast<int>(((detail::KeyHash{}(key) >> 32) * static_cast<std::uint64_t>(peer_count)) >> 32);
  }
};

/// Gives peer i the keys from boundary i - 1 up to, but not including, boundary i.
template <class Key, class Less = std::less<>>
class RangePartitioner {
 public:
  /// Takes at most one boundary fewer than there are peers, in any order.
  explicit RangePartitioner(std::vector<Key> boundaries) : boundaries_(std::move(boundaries)) {
    std::sort(boundaries_.begin(), boundaries_.end(), Order{});
  }

  /// Chooses the boundaries that cut a sample of the keys into `peer_count` equal parts.
  static RangePartitioner from_sample(std::vector<Key> sample, int peer_count) {
    std::sort(sample.begin(), sample.end(), Order{});
    std::vector<Key> boundaries;
    for (int peer = 1; peer < peer_count && !sample.empty(); ++peer) {
      boundaries.push_back(
          sample[sample.size() * static_cast<std::size_t>(peer) / static_cast<std::size_t>(peer_count)]);
    }
    return RangePartitioner(std::move(boundaries));
  }

  int operator()(const Key& key, int /*peer_count*/) const {
    return static_cast<int>(std::upper_bound(boundaries_.begin(), boundaries_.end(), key, Order{}) -
                            boundaries_.begin());
  }

 private:
  using Order = detail::Order<Key, Less>;

  std::vector<Key> boundaries_;
};

}  // namespace bsp
