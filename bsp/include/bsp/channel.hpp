// Named, typed ways between the processes of a job. Declare each once, as a constant:
//
//   constexpr bsp::Channel<double> estimates{"estimates"};
#pragma once

#include <concepts>
#include <functional>

#include <bsp/codec.hpp>
#include <bsp/detail/tag.hpp>

namespace bsp {

/// Delivers messages by sender, then in sending order.
template <class T>
struct Channel : detail::Named<Channel<T>> {
  static_assert(detail::require_codec<T>());
  using detail::Named<Channel>::Named;
};

/// Delivers messages in the order of `Less`, and equal ones as a Channel would.
template <class T, class Less = std::less<>>
struct SortedChannel : detail::Named<SortedChannel<T, Less>> {
  static_assert(detail::require_codec<T>());
  static_assert(std::predicate<Less, const T&, const T&>, "bsp: a SortedChannel needs operator< or a comparison");
  using detail::Named<SortedChannel>::Named;
};

/// Joins two values into one. It must be associative; it need not be commutative, since folds keep their order.
template <class Fold, class T>
concept FoldOf = std::is_invocable_r_v<T, Fold, T, const T&>;

/// Folds all messages for one peer into one value: at each sender, and again at the receiver.
template <class T, class Fold>
struct CombinedChannel : detail::Named<CombinedChannel<T, Fold>> {
  static_assert(detail::require_codec<T>());
  static_assert(FoldOf<Fold, T>, "bsp: a fold must be callable as T(T, const T&)");
  using detail::Named<CombinedChannel>::Named;
};

/// Carries keys with values, and folds the values of equal keys: at each sender, and again at the receiver.
template <class Key, class T, class Fold>
struct KeyedChannel : detail::Named<KeyedChannel<Key, T, Fold>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  static_assert(std::equality_comparable<Key>, "bsp: the key of a KeyedChannel needs operator==");
  static_assert(FoldOf<Fold, T>, "bsp: a fold must be callable as T(T, const T&)");
  using detail::Named<KeyedChannel>::Named;
};

/// Goes from `prepare` to every peer (Job::share, Peer::shared), or from peers to `finish` (Peer::report,
/// Job::reports).
template <class T>
struct Value : detail::Named<Value<T>> {
  static_assert(detail::require_codec<T>());
  using detail::Named<Value>::Named;
};

}  // namespace bsp
