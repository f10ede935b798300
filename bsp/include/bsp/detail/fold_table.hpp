#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <bsp/keys.hpp>

namespace bsp::detail {

/// Folds values by key, and keeps the keys in the order of their first appearance so that a job repeats exactly.
template <class Key, class T, class Fold>
class FoldTable {
 public:
  using Entry = std::pair<Key, T>;

  /// The most memory that an entry takes, apart from what its key and its value own.
  static constexpr std::size_t entry_bytes = 2 * sizeof(Entry) + 4 * sizeof(std::uint64_t);

  void add(const Key& key, const T& value) {
    const std::uint64_t hash = KeyHash{}(key);
    if (!fold_if_present(hash, key, value)) insert(hash, key, value);
  }

  bool fold_if_present(std::uint64_t hash, const Key& key, const T& value) {
    if (slots_.empty()) return false;
    for (std::uint64_t probe = hash; slot_at(probe) != 0; ++probe) {
      if ((slot_at(probe) & ~index_mask) != mark_of(hash)) continue;
      Entry& entry = entries_[(slot_at(probe) & index_mask) - 1];
      if (!keys_equal(entry.first, key)) continue;
      entry.second = Fold{}(std::move(entry.second), value);
      return true;
    }
    return false;
  }

  /// `key` must not be present.
  void insert(std::uint64_t hash, const Key& key, const T& value) {
    if (2 * entries_.size() >= slots_.size()) grow();
    entries_.emplace_back(key, value);
    place(hash, entries_.size() - 1);
  }

  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

  /// Empties the table, and frees its memory.
  std::vector<Entry> take() {
    slots_ = std::vector<std::uint64_t>();
    return std::exchange(entries_, {});
  }

 private:
  static constexpr std::uint64_t index_mask = (std::uint64_t{1} << 40) - 1;

  /// The low bits of a hash choose the slot and the top ones choose the peer, so the mark comes from between them.
  static std::uint64_t mark_of(std::uint64_t hash) { return (hash << 8) & ~index_mask; }

  std::uint64_t& slot_at(std::uint64_t probe) { return slots_[probe & (slots_.size() - 1)]; }

  void place(std::uint64_t hash, std::size_t index) {
    std::uint64_t probe = hash;
    while (slot_at(probe) != 0) ++probe;
    slot_at(probe) = mark_of(hash) | (index + 1);
  }

  void grow() {
    slots_.assign(slots_.empty() ? 16 : 2 * slots_.size(), 0);
    for (std::size_t index = 0; index < entries_.size(); ++index) place(KeyHash{}(entries_[index].first), index);
  }

  std::vector<Entry> entries_;
  /// Open addressing. A slot holds a mark from the key's hash above one more than an index into `entries_`, or 0.
  std::vector<std::uint64_t> slots_;
};

}  // namespace bsp::detail
