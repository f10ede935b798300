#pragma once

#include <bsp/graph/numbering.hpp>

namespace bsp::graph {

/// The vertices that one peer knows: its own, and the ghosts, which are those of other peers that its edges reach.
///
/// Each has a slot, and the slots are in the order of the numbers. An algorithm keeps an array with a value for each
/// slot, follows edges in it without asking who owns their ends, and calls share() or fold() between its steps. A peer
/// with many edges simply has a slot for every vertex, which is then that vertex's number.
class Slots {
 public:
  /// Makes slots that must be assigned to before they are used.
  Slots() = default;
  /// Internal. A collective, in which each peer gives the numbers that its edges reach.
  Slots(const Numbering& numbering, std::initializer_list<std::span<const std::uint32_t>> reached);

  /// Returns the number of slots.
  [[nodiscard]] std::size_t size() const { return firsts_.back(); }
  /// Returns the slots of a peer's vertices.
  [[nodiscard]] Range of(int peer) const { return {firsts_[peer], firsts_[peer + 1]}; }
  /// Returns the slots of this peer's own vertices. The vertex at place p has the slot `own().begin + p`.
  [[nodiscard]] Range own() const { return of(numbering_.peer().index()); }
  /// Returns the peer that owns the vertex of a slot.
  [[nodiscard]] int owner(std::uint32_t slot) const { return Numbering::run_of(firsts_, slot); }
  /// Returns true if every vertex has its number as its slot.
  [[nodiscard]] bool are_numbers() const { return are_numbers_; }
  /// Returns the number of the vertex of a slot.
  [[nodiscard]] std::uint32_t number(std::uint32_t slot) const { return are_numbers_ ? slot : numbers_[slot]; }
  /// Returns the slot of a vertex, or no_vertex if this peer does not know it.
  [[nodiscard]] std::uint32_t find(std::uint32_t number) const {
    return are_numbers_ ? number : known_.contains(number) ? known_.rank(number) : no_vertex;
  }

  /// A collective that gives each ghost the value that its owner has. `values` has one for each slot.
  template <Plain T>
  void share(std::span<T> values) const {
    share(values, std::identity{});
  }

  /// A collective that takes a value for each of this peer's vertices, by place, and returns one for each slot.
  template <Plain T>
  [[nodiscard]] LargeVector<T> spread(std::span<const T> own_values) const {
    LargeVector<T> values(size());
    std::ranges::copy(own_values, values.begin() + static_cast<std::ptrdiff_t>(own().begin));
    share(std::span(values));
    return values;
  }

  /// Does what share() does, for values in an order of the caller's own, in which that of a slot lies at
  /// `position(slot)`.
  template <Plain T, class Position>
  void share(std::span<T> values, Position position) const {
    Peer& peer = numbering_.peer();
    std::vector<Array<T>> outgoing(static_cast<std::size_t>(peer.count()));
    for (int to = 0; to < peer.count(); ++to) {
      Buffer<T> batch = peer.allocate<T>(known_count(to));
      T* next = batch.data();
      for_each_known_to(to, [&](std::size_t slot) { *next++ = values[position(slot)]; });
      outgoing[to] = batch.freeze();
    }
    const std::vector<Array<T>> incoming = peer.all_to_all(std::move(outgoing));
    for (int from = 0; from < peer.count(); ++from) {
      std::size_t slot = firsts_[from];
      for (const T& value : incoming[from]) values[position(slot++)] = value;
    }
  }

  /// A collective that calls `take(slot, value)` in each owner with the value that a ghost of that slot has in another
  /// peer, in the order of the peers.
  template <Plain T, class Take>
  void collect(std::span<const T> values, Take take) const {
    Peer& peer = numbering_.peer();
    std::vector<Array<T>> outgoing(static_cast<std::size_t>(peer.count()));
    for (int to = 0; to < peer.count(); ++to) {
      if (to == peer.index()) continue;
      Buffer<T> batch = peer.allocate<T>(of(to).size());
      std::ranges::copy(values.subspan(firsts_[to], batch.size()), batch.begin());
      outgoing[to] = batch.freeze();
    }
    const std::vector<Array<T>> incoming = peer.all_to_all(std::move(outgoing));
    for (int from = 0; from < peer.count(); ++from) {
      const T* next = incoming[from].data();
      for_each_known_to(from, [&](std::size_t slot) { take(slot, *next++); });
    }
  }

  /// A collective that folds the values of the ghosts into those of their owners, and leaves the ghosts as they are.
  template <Plain T, FoldOf<T> Fold>
  void fold(std::span<T> values, Fold fold) const {
    collect<T>(values, [&](std::size_t slot, const T& value) { values[slot] = fold(values[slot], value); });
  }

 private:
  /// What another peer has as ghosts of this one's vertices.
  struct Audience {
    bool knows_all = false;
    Array<std::uint32_t> numbers;
  };

  [[nodiscard]] std::size_t known_count(int peer) const {
    return audiences_[peer].knows_all ? own().size() : audiences_[peer].numbers.size();
  }

  template <class Visit>
  void for_each_known_to(int peer, Visit visit) const {
    const Range slots = own();
    if (audiences_[peer].knows_all) {
      for (std::size_t slot = slots.begin; slot < slots.end; ++slot) visit(slot);
    }
    const std::size_t offset = numbering_.own().begin - slots.begin;
    for (const std::uint32_t number : audiences_[peer].numbers) visit(number - offset);
  }

  Numbering numbering_;
  bool are_numbers_ = true;
  std::vector<std::uint32_t> firsts_{0};
  detail::RankedSet known_;
  Array<std::uint32_t> numbers_;
  std::vector<Audience> audiences_;
};

}  // namespace bsp::graph
