/// \file
/// How keys are hashed, compared and ordered. The three agree: +0.0 and -0.0 are one key, and every NaN is one key that
/// comes after all numbers. This also holds for a number inside a pair, a tuple, an array, a vector or an optional.
///
/// A struct of your own is compared with its own operators, and is hashed by its encoded bytes. Two structs that are
/// equal must therefore encode alike, apart from the sign of a zero.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>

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
      const double number = as_key(static_cast<double>(key));
      return hash_bytes(&number, sizeof number);
    } else {
      thread_local Writer encoded = Writer::for_keys();
      encoded.clear();
      encoded.write(key);
      return hash_bytes(encoded.bytes().data(), encoded.bytes().size());
    }
  }
};

/// Compares with ==. Keys that hold a NaN, and so differ from themselves, are equal if they encode alike.
template <class Key>
bool keys_equal(const Key& left, const Key& right) {
  if (left == right) return true;
  if (left == left) return false;  // NOLINT(misc-redundant-expression)
  Writer first = Writer::for_keys();
  Writer second = Writer::for_keys();
  first.write(left);
  second.write(right);
  return std::ranges::equal(first.bytes(), second.bytes());
}

template <class T>
inline constexpr bool is_sequence = is_a<T, std::vector>;
template <class T, std::size_t size>
inline constexpr bool is_sequence<std::array<T, size>> = true;

template <class T>
concept Tuple = is_a<T, std::pair> || is_a<T, std::tuple>;

/// Orders like <, but with NaN last. With < alone, one NaN would leave the keys around it out of order.
template <class Key>
bool key_before(const Key& left, const Key& right) {
  if constexpr (std::is_floating_point_v<Key>) {
    return left < right || (std::isnan(right) && !std::isnan(left));
  } else if constexpr (Tuple<Key>) {
    bool is_before = false;
    const auto decides = [&](const auto& first, const auto& second) {
      is_before = key_before(first, second);
      return is_before || key_before(second, first);
    };
    [&]<std::size_t... member>(std::index_sequence<member...>) {
      static_cast<void>((decides(std::get<member>(left), std::get<member>(right)) || ...));
    }(std::make_index_sequence<std::tuple_size_v<Key>>());
    return is_before;
  } else if constexpr (is_sequence<Key>) {
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(),
                                        key_before<typename Key::value_type>);
  } else if constexpr (is_a<Key, std::optional>) {
    return left && right ? key_before(*left, *right) : right.has_value();
  } else {
    return left < right;
  }
}

/// Returns a number that never falls as the key rises. Sorting compares these first, and the keys only at a tie.
template <class Key>
std::uint64_t key_prefix(const Key& key) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::same_as<Key, std::string>) {
    std::uint64_t prefix = 0;
    for (std::size_t at = 0; at < sizeof prefix; ++at)
      prefix = (prefix << 8) | (at < key.size() ? static_cast<unsigned char>(key[at]) : 0U);
    return prefix;
  } else if constexpr (std::is_integral_v<Key> && sizeof(Key) <= sizeof(sign)) {
    return static_cast<std::uint64_t>(key) ^ (std::is_signed_v<Key> ? sign : 0);
  } else if constexpr (std::is_floating_point_v<Key>) {
    const auto bits = std::bit_cast<std::uint64_t>(as_key(static_cast<double>(key)));
    return (bits & sign) != 0 ? ~bits : bits | sign;
  } else if constexpr (Tuple<Key> && !std::same_as<Key, std::tuple<>>) {
    return key_prefix(std::get<0>(key));
  } else {
    return 0;
  }
}

}  // namespace detail

/// Orders pairs by their first members alone. On a SortedChannel, equal keys then keep the order of their sending.
struct ByKey {
  /// Returns true if the key of `left` comes before that of `right`.
  template <class Key, class T>
  bool operator()(const std::pair<Key, T>& left, const std::pair<Key, T>& right) const {
    return detail::key_before(left.first, right.first);
  }
};

namespace detail {

/// The order that the user's comparison `Less` stands for. The default one is that of key_before().
template <class T, class Less>
struct Order {
  static constexpr bool is_default = std::same_as<Less, std::less<>> || std::same_as<Less, std::less<T>>;

  bool operator()(const T& left, const T& right) const {
    if constexpr (is_default) {
      return key_before(left, right);
    } else {
      return Less{}(left, right);
    }
  }

  static std::uint64_t prefix(const T& value) {
    if constexpr (is_default || std::same_as<Less, ByKey>) {
      return key_prefix(value);
    } else {
      return 0;
    }
  }
};

}  // namespace detail
}  // namespace bsp
