/// \file
/// The loop of an iterative app, which names the state that a checkpoint must hold:
///
///     for (int round : peer.rounds(limit, x, norm)) { ... }
///
/// State is any type with a codec, or any with these two members:
///
///     void save(bsp::Writer& out) const;
///     void restore(bsp::Reader& in);
#pragma once

#include <functional>
#include <iterator>
#include <string>

#include <bsp/codec.hpp>

namespace bsp {

namespace detail {

class PeerState;

template <class T>
concept SavesItself = requires(T& state, Writer& out, Reader& in) {
  std::as_const(state).save(out);
  state.restore(in);
};

/// The variables of a loop, with their types hidden.
struct LoopState {
  template <class... State>
  explicit LoopState(State&... state)
      : types(names_of<State...>()),
        save([&state...]([[maybe_unused]] Writer& out) { (save_one(out, state), ...); }),
        restore([&state...]([[maybe_unused]] Reader& in) { (restore_one(in, state), ...); }) {
    static_assert((!std::is_const_v<State> && ...), "bsp: the state of rounds() cannot be const");
  }

  template <class... State>
  static std::string names_of() {
    return (std::string() + ... + (stored_name<State>() + ";"));
  }

  template <class T>
  static void save_one(Writer& out, const T& state) {
    if constexpr (SavesItself<T>) {
      state.save(out);
    } else {
      out.write(state);
    }
  }

  template <class T>
  static void restore_one(Reader& in, T& state) {
    if constexpr (SavesItself<T>) {
      state.restore(in);
    } else {
      state = in.read<T>();
    }
  }

  std::string types;
  std::function<void(Writer&)> save;
  std::function<void(Reader&)> restore;
};

}  // namespace detail

/// The range that Peer::rounds() returns. It yields the numbers of the rounds, from 0 or from the last checkpoint.
class Rounds {
 public:
  /// An input iterator over the rounds.
  class Iterator {
   public:
    /// What the iterator yields.
    using value_type = int;
    /// The standard iterator concepts require it.
    using difference_type = std::ptrdiff_t;

    /// Returns the number of the current round.
    int operator*() const { return round_; }
    /// Begins the next round. If a checkpoint is due, it blocks until every peer has saved its part.
    ///
    /// Throws MisuseError if a message has been sent and no Peer::sync() has followed.
    Iterator& operator++() {
      if (++round_ < rounds_->limit_) rounds_->reach(round_);
      return *this;
    }
    /// Begins the next round.
    void operator++(int) { ++*this; }
    /// Returns true once the limit has been reached.
    bool operator==(std::default_sentinel_t /*end*/) const { return round_ >= rounds_->limit_; }

   private:
    friend class Rounds;
    Iterator(Rounds& rounds, int round) : rounds_(&rounds), round_(round) {}

    Rounds* rounds_;
    int round_;
  };

  /// Internal.
  Rounds(detail::PeerState& peer, int limit, detail::LoopState state)
      : peer_(&peer), limit_(limit), state_(std::move(state)) {}

  /// Enters the loop, and restores the state if the job is restarting from a checkpoint.
  ///
  /// Throws MisuseError if the job has entered a loop before, and InputError if the checkpoint holds state of other
  /// types.
  Iterator begin() { return {*this, enter()}; }
  /// Returns the sentinel that an iterator equals at the limit.
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

 private:
  /// Restores the last checkpoint, if there is one, and returns the first round to run.
  int enter();
  /// Takes a checkpoint if one is due.
  void reach(int round);

  detail::PeerState* peer_;
  int limit_;
  detail::LoopState state_;
};

}  // namespace bsp
