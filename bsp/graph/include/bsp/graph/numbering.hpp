/// \file
/// Vertices by number. The vertices of a graph are numbered from 0 in the order of their ids, and each peer owns a run
/// of those numbers. A vertex's position within its owner's run is its place.
#pragma once

#include <bit>

#include <bsp/graph/large_vector.hpp>
#include <bsp/peer.hpp>

namespace bsp::graph {

/// Stands where a number, a place or a slot is wanted and there is no such vertex.
inline constexpr std::uint32_t no_vertex = UINT32_MAX;

/// Says which peer owns which numbers.
class Numbering {
 public:
  /// Makes a numbering that must be assigned to before it is used.
  Numbering() = default;
  /// A collective, in which each peer says how many vertices it has. Throws InputError if there are too many.
  Numbering(Peer& peer, std::size_t own_count);

  /// Returns the peer that this object was made in.
  [[nodiscard]] Peer& peer() const { return *peer_; }
  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint32_t total() const { return firsts_.back(); }
  /// Returns the numbers that a peer owns.
  [[nodiscard]] Range of(int peer) const { return {firsts_[peer], firsts_[peer + 1]}; }
  /// Returns the numbers that this peer owns.
  [[nodiscard]] Range own() const { return of(peer_->index()); }
  /// Returns the peer that owns a number.
  [[nodiscard]] int owner(std::uint32_t number) const { return run_of(firsts_, number); }

  /// Returns the run that holds `value`, given the start of each run and then the end of the last.
  static int run_of(std::span<const std::uint32_t> starts, std::uint32_t value) {
    std::size_t run = 0;
    // A search with no branch on the data, which would be mispredicted half of the time.
    for (std::size_t span = starts.size() - 1; span > 1; span -= span / 2)
      run += value >= starts[run + span / 2] ? span / 2 : 0;
    return static_cast<int>(run);
  }

 private:
  Peer* peer_ = nullptr;
  std::vector<std::uint32_t> firsts_{0};
};

namespace detail {

/// A set of numbers that tells how many of its members are less than a given one. It takes two bits for each number.
class RankedSet {
 public:
  RankedSet() = default;
  explicit RankedSet(std::size_t limit) : words_(limit / word_bits + 1) {}

  void insert(std::uint32_t number) { words_[number / word_bits].members |= 1U << number % word_bits; }
  /// Call it after the last insert(). Returns the members in order.
  std::vector<std::uint32_t> close();

  [[nodiscard]] bool contains(std::uint32_t number) const {
    return (words_[number / word_bits].members >> number % word_bits & 1U) != 0;
  }
  [[nodiscard]] std::uint32_t rank(std::uint32_t number) const {
    const Word word = words_[number / word_bits];
    return word.before + count_bits(word.members & ((1U << number % word_bits) - 1));
  }

 private:
  static constexpr std::uint32_t word_bits = 32;

  struct Word {
    std::uint32_t members = 0;
    std::uint32_t before = 0;
  };

  /// On plain x86-64, std::popcount() is a call into a library.
  static std::uint32_t count_bits(std::uint32_t bits) {
    bits -= bits >> 1 & 0x55555555U;
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
    return ((bits + (bits >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24;
  }

  std::vector<Word> words_;
};

/// A collective. It tells each owner which of `numbers`, which rise, are its own, and returns what each peer has asked
/// of this one.
std::vector<Array<std::uint32_t>> ask_owners(const Numbering& numbering, const Array<std::uint32_t>& numbers);

}  // namespace detail

/// A collective that returns the value of each vertex in `numbers`. Each peer gives the values of its own vertices, by
/// place. A vertex that is asked for many times travels once.
template <Plain T>
std::vector<T> look_up(const Numbering& numbering, std::span<const T> own_values,
                       std::span<const std::uint32_t> numbers) {
  detail::RankedSet wanted(numbering.total());
  for (const std::uint32_t number : numbers) wanted.insert(number);
  const std::size_t first = numbering.own().begin;
  std::vector<Array<T>> replies;
  for (const Array<std::uint32_t>& asked : detail::ask_owners(numbering, wanted.close())) {
    std::vector<T> reply(asked.size());
    for (std::size_t at = 0; at < reply.size(); ++at) reply[at] = own_values[asked[at] - first];
    replies.emplace_back(std::move(reply));
  }
  std::vector<T> answers;
  for (const Array<T>& some : numbering.peer().all_to_all(std::move(replies)))
    answers.insert(answers.end(), some.begin(), some.end());
  std::vector<T> values(numbers.size());
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = answers[wanted.rank(numbers[at])];
  return values;
}

/// Two vertices, by number, that belong to one set.
struct Link {
  /// One of them.
  std::uint32_t one;
  /// The other.
  std::uint32_t other;
};

/// A collective that joins sets of vertices, in a number of steps that grows with the logarithm of their sizes.
///
/// `leaders` has a number for each of this peer's vertices: its own, or a smaller one in the same set. Any peer may
/// give any `links`. Afterwards each leader is the least number in its set.
void join_sets(const Numbering& numbering, std::span<std::uint32_t> leaders, std::vector<Link> links);

}  // namespace bsp::graph
