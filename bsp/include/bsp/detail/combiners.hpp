// The sending side of channels: where messages wait for the end of the superstep.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <bsp/partitioners.hpp>

namespace bsp::detail {

/// Encoded messages of one channel for one peer.
struct Lane {
  Writer writer;
  std::size_t count = 0;
};

/// Holds the folded messages of one channel until `sync`.
class Combiner {
 public:
  virtual ~Combiner() = default;
  /// Encodes what is held for peer `to` into its lane, and forgets it.
  virtual void drain(int to, Lane& lane) = 0;
};

template <class T, class Fold>
void fold_into(std::optional<T>& total, const T& value) {
  total = total ? T(Fold{}(std::move(*total), value)) : value;
}

template <class T, class Fold>
class ValueCombiner final : public Combiner {
 public:
  explicit ValueCombiner(int peers) : totals_(static_cast<std::size_t>(peers)) {}

  void add(int to, const T& value) { fold_into<T, Fold>(totals_[static_cast<std::size_t>(to)], value); }

  void drain(int to, Lane& lane) override {
    if (const std::optional<T> total = std::exchange(totals_[static_cast<std::size_t>(to)], std::nullopt)) {
      lane.writer.write(*total);
      ++lane.count;
    }
  }

 private:
  std::vector<std::optional<T>> totals_;
};

/// Folds values by key, and keeps the keys in the order of their first appearance so that a job repeats exactly.
template <class Key, class T, class Fold>
class FoldTable {
 public:
  void add(const Key& key, const T& value) {
    if (2 * entries_.size() >= slots_.size()) grow();
    std::size_t& slot = slot_of(key);
    if (slot == 0) {
      entries_.emplace_back(key, value);
      slot = entries_.size();
    } else {
      T& total = entries_[slot - 1].second;
      total = Fold{}(std::move(total), value);
    }
  }

  std::vector<std::pair<Key, T>> take() {
    slots_.clear();
    return std::exchange(entries_, {});
  }

 private:
  std::size_t& slot_of(const Key& key) {
    for (std::size_t probe = KeyHash{}(key);; ++probe) {
      std::size_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == 0 || entries_[slot - 1].first == key) return slot;
    }
  }

  void grow() {
    slots_.assign(slots_.empty() ? 16 : 2 * slots_.size(), 0);
    for (std::size_t index = 0; index < entries_.size(); ++index) slot_of(entries_[index].first) = index + 1;
  }

  std::vector<std::pair<Key, T>> entries_;
  /// Open addressing: one more than an index into `entries_`, or 0 for a free slot.
  std::vector<std::size_t> slots_;
};

template <class Key, class T, class Fold>
class KeyedCombiner final : public Combiner {
 public:
  explicit KeyedCombiner(int peers) : tables_(static_cast<std::size_t>(peers)) {}

  void add(int to, const Key& key, const T& value) { tables_[static_cast<std::size_t>(to)].add(key, value); }

  void drain(int to, Lane& lane) override {
    for (const auto& entry : tables_[static_cast<std::size_t>(to)].take()) {
      lane.writer.write(entry);
      ++lane.count;
    }
  }

 private:
  std::vector<FoldTable<Key, T, Fold>> tables_;
};

/// One channel's lanes, one for each peer, and its combiner if it has one.
struct OpenChannel {
  std::vector<Lane> lanes;
  std::unique_ptr<Combiner> combiner;
};

}  // namespace bsp::detail
