#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include <bsp/detail/external_sort.hpp>
#include <bsp/detail/fold_table.hpp>

namespace bsp::detail {

/// Folds values by key within a workspace, for several destinations at once.
///
/// The result is that of a FoldTable for each destination, in the same order and with the same bits, however small the
/// workspace is. Once the tables are full they take no new key, but go on folding the keys that they have, which are
/// likely to be the common ones. The other values overflow unfolded. In the end they are sorted by hash to be folded,
/// and then sorted back into the order in which their keys first came.
template <class Key, class T, class Fold>
class SpillingFold {
 public:
  using Entry = std::pair<Key, T>;

  struct Folded {
    int to = 0;
    const Entry* entry = nullptr;
  };

  SpillingFold(const std::shared_ptr<Workspace>& workspace, int destinations)
      : room_(workspace, Reservation::Use::table), tables_(static_cast<std::size_t>(destinations)) {}

  [[nodiscard]] bool empty() const { return table_bytes_ == 0 && !overflow_; }

  void add(int to, const Key& key, const T& value) {
    const std::uint64_t hash = KeyHash{}(key);
    Table& table = tables_[static_cast<std::size_t>(to)];
    if (table.fold_if_present(hash, key, value)) {
      if constexpr (!std::is_trivially_copyable_v<T>) allow_for_growth(sizeof(T) + heap_bytes(value));
      return;
    }
    if (!overflow_) {
      const std::size_t bytes = table_bytes_ + cost_of(key, value);
      if (room_.covers(bytes)) {
        table_bytes_ = bytes;
        return table.insert(hash, key, value);
      }
      overflow_.emplace(room_.workspace());
    }
    overflow_->add({hash, {next_arrival_++, to, {key, value}}});
  }

  /// Returns the next key with its fold, which lasts until the next call. After the last it returns nothing, and the
  /// fold is empty again. Until then, add() must not be called.
  std::optional<Folded> next() {
    while (position_ == taken_.size() && next_table_ < tables_.size()) {
      taken_ = tables_[next_table_++].take();
      position_ = 0;
    }
    if (position_ < taken_.size()) return Folded{static_cast<int>(next_table_) - 1, &taken_[position_++]};
    if (table_bytes_ != 0) release_tables();
    if (overflow_) fold_overflow();
    if (auto* item = by_arrival_ ? by_arrival_->next() : nullptr)
      return Folded{item->second.first, &item->second.second};
    by_arrival_.reset();
    next_table_ = 0;
    return std::nullopt;
  }

 private:
  using Table = FoldTable<Key, T, Fold>;
  /// The value's place among all arrivals, its destination, and the value with its key.
  using Arrival = std::tuple<std::uint64_t, int, Entry>;

  static std::size_t cost_of(const Key& key, const T& value) {
    return Table::entry_bytes + heap_bytes(key) + heap_bytes(value);
  }

  /// A fold that joins lists makes its total grow. Measuring takes time, so it waits until growth could matter.
  void allow_for_growth(std::size_t bytes) {
    unmeasured_bytes_ += bytes;
    if (unmeasured_bytes_ < table_bytes_ / 8) return;
    unmeasured_bytes_ = table_bytes_ = 0;
    for (const Table& table : tables_) {
      for (const auto& [key, total] : table.entries()) table_bytes_ += cost_of(key, total);
    }
    if (!room_.covers(table_bytes_)) evict_tables();
  }

  /// Each total goes to the overflow as the first value of its key.
  void evict_tables() {
    if (!overflow_) overflow_.emplace(room_.workspace());
    for (std::size_t to = 0; to < tables_.size(); ++to) {
      std::uint64_t arrival = 0;
      for (Entry& entry : tables_[to].take()) {
        const std::uint64_t hash = KeyHash{}(entry.first);
        overflow_->add({hash, {arrival++, static_cast<int>(to), std::move(entry)}});
      }
    }
    release_tables();
  }

  void release_tables() {
    taken_ = std::vector<Entry>();
    position_ = unmeasured_bytes_ = table_bytes_ = 0;
    room_.release();
  }

  void fold_overflow() {
    auto& by_arrival = by_arrival_.emplace(room_.workspace());
    std::vector<Arrival> of_one_hash;
    for (auto* item = overflow_->next(); item != nullptr;) {
      for (const std::uint64_t hash = item->first; item != nullptr && item->first == hash; item = overflow_->next())
        add_to_totals(of_one_hash, std::move(item->second));
      for (auto& [arrival, to, entry] : of_one_hash) by_arrival.add({arrival, {to, std::move(entry)}});
      of_one_hash.clear();
    }
    overflow_.reset();
  }

  static void add_to_totals(std::vector<Arrival>& totals, Arrival next) {
    const auto& [key, value] = std::get<Entry>(next);
    for (auto& [arrival, to, total] : totals) {
      if (to != std::get<int>(next) || !keys_equal(total.first, key)) continue;
      total.second = Fold{}(std::move(total.second), value);
      return;
    }
    totals.push_back(std::move(next));
  }

  Reservation room_;
  std::vector<Table> tables_;
  std::size_t table_bytes_ = 0;
  std::size_t unmeasured_bytes_ = 0;

  /// Sorted by hash. Its arrivals are numbered above those that evict_tables() gives out.
  std::optional<ExternalSort<std::uint64_t, Arrival>> overflow_;
  std::uint64_t next_arrival_ = std::uint64_t{1} << 48;

  std::size_t next_table_ = 0;
  std::vector<Entry> taken_;
  std::size_t position_ = 0;
  std::optional<ExternalSort<std::uint64_t, std::pair<int, Entry>>> by_arrival_;
};

}  // namespace bsp::detail
