/// \file
/// Named, typed routes between the processes of a job. Declare each one once, as a constant:
///
///     constexpr bsp::Channel<double> estimates{"estimates"};
///
/// Two channels match if they have the same name and the same type. Using one name with two types fails the job.
#pragma once

#include <concepts>
#include <functional>

#include <bsp/codec.hpp>
#include <bsp/named.hpp>

namespace bsp {

/// Carries messages of type T. They are delivered in the order of their senders, and from one sender in the order in
/// which they were sent.
template <class T>
struct Channel : Named<Channel<T>> {
  static_assert(detail::require_codec<T>());
  using Named<Channel>::Named;
};

/// Delivers its messages in the order of `Less`. Equal messages come in the order that a Channel would give them.
template <class T, class Less = std::less<>>
struct SortedChannel : Named<SortedChannel<T, Less>> {
  static_assert(detail::require_codec<T>());
  static_assert(std::predicate<Less, const T&, const T&>, "bsp: a SortedChannel needs operator< or a comparison");
  using Named<SortedChannel>::Named;
};

/// A function object that joins two values into one, as MPI's reduction operations and Hadoop's combiners do.
///
/// It must be associative. It need not be commutative, because bsp always folds values in the same order.
template <class Fold, class T>
concept FoldOf = std::is_invocable_r_v<T, Fold, T, const T&>;

/// Folds all messages for one peer into one value. Each sender folds its own, and the receiver folds the results.
template <class T, class Fold>
struct CombinedChannel : Named<CombinedChannel<T, Fold>> {
  static_assert(detail::require_codec<T>());
  static_assert(FoldOf<Fold, T>, "bsp: a fold must be callable as T(T, const T&)");
  using Named<CombinedChannel>::Named;
};

/// Carries keys with values, and folds the values of equal keys, as Spark's reduceByKey does. Each sender folds its
/// own, and the receiver folds the results. bsp/keys.hpp says when two keys are equal.
template <class Key, class T, class Fold>
struct KeyedChannel : Named<KeyedChannel<Key, T, Fold>> {
  static_assert(detail::require_codec<Key>() && detail::require_codec<T>());
  static_assert(std::equality_comparable<Key>, "bsp: the key of a KeyedChannel needs operator==");
  static_assert(FoldOf<Fold, T>, "bsp: a fold must be callable as T(T, const T&)");
  using Named<KeyedChannel>::Named;
};

/// Names a value that passes between the master and the peers. It goes from App::prepare() to every peer with
/// Job::share() and Peer::shared(), or from the peers to App::finish() with Peer::report() and Job::reports().
template <class T>
struct Value : Named<Value<T>> {
  static_assert(detail::require_codec<T>());
  using Named<Value>::Named;
};

}  // namespace bsp
