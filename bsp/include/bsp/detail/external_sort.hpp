#pragma once

#include <deque>
#include <vector>

#include <bsp/detail/heap_bytes.hpp>
#include <bsp/detail/sorted_runs.hpp>
#include <bsp/keys.hpp>

namespace bsp::detail {

/// A stable sort of keys that carry a payload. It holds what its workspace allows, writes that to a scratch file as a
/// sorted run, and merges the runs in the end. All calls of add() come before the first call of next().
template <class Key, class Payload, class Less = std::less<>>
class ExternalSort {
 public:
  using Item = std::pair<Key, Payload>;

  explicit ExternalSort(const std::shared_ptr<Workspace>& workspace)
      : room_(workspace, Reservation::Use::sort), runs_(workspace, is_before) {}

  void add(Item item) {
    // Sorting takes a Rank for each item, and as much again for its buffer.
    const std::size_t cost = sizeof(Item) + heap_bytes(item) + 2 * sizeof(Rank);
    if (!room_.covers(held_bytes_ + cost) && !held_.empty()) write_run();
    held_bytes_ += cost;
    held_.push_back(std::move(item));
  }

  /// Returns the next item in order, or null after the last. The caller may change the item, which lasts until the
  /// next call.
  Item* next() {
    if (!std::exchange(is_reading_, true)) start_reading();
    if (heads_.empty()) return position_ < ranks_.size() ? static_cast<Item*>(ranks_[position_++].item) : nullptr;
    if (current_ != nullptr) advance(static_cast<std::size_t>(current_ - heads_.data()));
    return current_ = static_cast<Item*>(runs_.take_least());
  }

 private:
  static Rank rank_of(Item& item) { return {Order<Key, Less>::prefix(item.first), &item}; }

  static bool is_before(const void* left, const void* right) {
    return Order<Key, Less>{}(static_cast<const Item*>(left)->first, static_cast<const Item*>(right)->first);
  }

  void sort_held() {
    ranks_.resize(held_.size());
    std::size_t index = 0;
    for (Item& item : held_) ranks_[index++] = rank_of(item);
    sort_ranks(ranks_, is_before);
  }

  void write_run() {
    sort_held();
    runs_.write(ranks_, [](Writer& out, const void* item) { out.write(*static_cast<const Item*>(item)); });
    ranks_ = std::vector<Rank>();
    held_.clear();
    held_bytes_ = 0;
    room_.release();
  }

  void start_reading() {
    if (runs_.size() == 0) return sort_held();
    write_run();
    heads_ = std::vector<Item>(runs_.size());
    for (std::size_t run = 0; run < heads_.size(); ++run) advance(run);
  }

  /// Decodes the next item of a run, if it has one, and offers it to the merge.
  void advance(std::size_t run) {
    Reader* const reader = runs_.next_of(run);
    if (reader == nullptr) return;
    heads_[run] = Item{};  // A codec may expect a fresh value.
    reader->read(heads_[run]);
    runs_.offer(rank_of(heads_[run]));
  }

  Reservation room_;
  std::deque<Item> held_;
  std::size_t held_bytes_ = 0;
  /// The held items in order, and how many of them next() has returned.
  std::vector<Rank> ranks_;
  std::size_t position_ = 0;
  bool is_reading_ = false;

  SortedRuns runs_;
  /// During a merge, the next item of each run, and the one that next() returned last.
  std::vector<Item> heads_;
  Item* current_ = nullptr;
};

}  // namespace bsp::detail
