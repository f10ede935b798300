// A partitioner says which peer owns a key. Any callable `int(const Key& key, int peer_count)` is one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include <bsp/codec.hpp>

namespace bsp {
namespace detail {

std::uint64_t hash_bytes(const void* data, std::size_t size);

/// Hashes a key's encoded bytes, so that it needs no std::hash and is the same in every process.
struct KeyHash {
  template <class Key>
  std::uint64_t operator()(const Key& key) const {
    if constexpr (std::is_convertible_v<const Key&, std::string_view>) {
      const std::string_view text = key;
      return hash_bytes(text.data(), text.size());
    } else if constexpr (std::is_integral_v<Key>) {
      const auto wide = static_cast<std::uint64_t>(key);  // An int and a long of one value have one owner.
      return hash_bytes(&wide, sizeof wide);
    } else if constexpr (std::is_floating_point_v<Key>) {
      const double number = static_cast<double>(key) + 0.0;  // -0.0 equals 0.0.
      return hash_bytes(&number, sizeof number);
    } else {
      thread_local Writer encoded(Writer::Arrays::copied);
      encoded.clear();
      encoded.write(key);
      return hash_bytes(encoded.bytes().data(), encoded.bytes().size());
    }
  }
};

}  // namespace detail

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
    std::sort(boundaries_.begin(), boundaries_.end(), Less{});
  }

  /// Chooses the boundaries that cut a sample of the keys into `peer_count` equal parts.
  static RangePartitioner from_sample(std::vector<Key> sample, int peer_count) {
    std::sort(sample.begin(), sample.end(), Less{});
    std::vector<Key> boundaries;
    for (int peer = 1; peer < peer_count && !sample.empty(); ++peer) {
      boundaries.push_back(
          sample[sample.size() * static_cast<std::size_t>(peer) / static_cast<std::size_t>(peer_count)]);
    }
    return RangePartitioner(std::move(boundaries));
  }

  int operator()(const Key& key, int /*peer_count*/) const {
    return static_cast<int>(std::upper_bound(boundaries_.begin(), boundaries_.end(), key, Less{}) -
                            boundaries_.begin());
  }

 private:
  std::vector<Key> boundaries_;
};

}  // namespace bsp
