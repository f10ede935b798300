#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace bsp::graph::detail {

/// A set of small numbers that gives them back in order, in a time that follows their count and not their range.
class IndexSet {
 public:
  explicit IndexSet(std::size_t size) : words_(size / 64 + 1), filled_words_(size / 4096 + 1) {}

  /// Returns false if it was there already.
  bool insert(std::uint32_t index) {
    std::uint64_t& word = words_[index / 64];
    if ((word & bit(index)) != 0) return false;
    word |= bit(index);
    filled_words_[index / 4096] |= bit(index / 64);
    return true;
  }

  /// Visits each number, the least first, and empties the set.
  template <class Visit>
  void drain(Visit visit) {
    for (std::size_t group = 0; group < filled_words_.size(); ++group) {
      drain_word(filled_words_[group], group, [&](std::size_t word) { drain_word(words_[word], word, visit); });
    }
  }

 private:
  static std::uint64_t bit(std::uint32_t index) { return std::uint64_t{1} << index % 64; }

  template <class Visit>
  static void drain_word(std::uint64_t& word, std::size_t number, Visit&& visit) {
    for (std::uint64_t bits = std::exchange(word, 0); bits != 0; bits &= bits - 1) {
      visit(static_cast<std::uint32_t>(64 * number + static_cast<std::size_t>(std::countr_zero(bits))));
    }
  }

  std::vector<std::uint64_t> words_;
  std::vector<std::uint64_t> filled_words_;
};

}  // namespace bsp::graph::detail
