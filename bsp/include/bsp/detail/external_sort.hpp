#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include <bsp/detail/heap_bytes.hpp>
#include <bsp/detail/workspace.hpp>
#include <bsp/keys.hpp>

namespace bsp::detail {

/// A stable sort of keys that carry a payload. It holds what its workspace allows, writes that to a scratch file as a
/// sorted run, and merges the runs in the end. All calls of add() come before the first call of next().
template <class Key, class Payload, class Less = std::less<>>
class ExternalSort {
 public:
  using Item = std::pair<Key, Payload>;

  explicit ExternalSort(const std::shared_ptr<Workspace>& workspace)
      : room_(workspace, Reservation::Use::sort), file_(workspace) {}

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
    if (!std::exchange(is_reading_, true)) return first();
    if (runs_.empty()) return ++position_ < ranks_.size() ? ranks_[position_].item : nullptr;
    if (ranks_.empty()) return nullptr;
    const auto run = static_cast<std::size_t>(ranks_.back().item - heads_.data());
    ranks_.pop_back();
    advance(run);
    return take_least();
  }

 private:
  struct Rank {
    std::uint64_t prefix;
    Item* item;
  };

  struct Run {
    std::uint64_t offset = 0;
    std::size_t items_left = 0;
    Reader reader{};
  };

  static Rank rank_of(Item& item) { return {Order<Key, Less>::prefix(item.first), &item}; }

  static constexpr auto is_before = [](const Rank& left, const Rank& right) {
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    return Order<Key, Less>{}(left.item->first, right.item->first);
  };

  /// The heads lie in the order of their runs, so their addresses settle a tie in favour of the earlier run.
  static constexpr auto merges_later = [](const Rank& left, const Rank& right) {
    if (left.prefix != right.prefix) return left.prefix > right.prefix;
    return left.item < right.item ? is_before(right, left) : !is_before(left, right);
  };

  void sort_held() {
    ranks_.reserve(held_.size());
    for (Item& item : held_) ranks_.push_back(rank_of(item));
    std::stable_sort(ranks_.begin(), ranks_.end(), is_before);
  }

  void write_run() {
    constexpr std::size_t piece_bytes = std::size_t{120} << 10;
    sort_held();
    runs_.push_back({file_bytes_, held_.size()});
    Writer piece(Writer::Arrays::copied);
    for (const Rank& rank : ranks_) {
      piece.write(*rank.item);
      if (piece.weight() < piece_bytes && &rank != &ranks_.back()) continue;
      file_.write_at(file_bytes_, piece.bytes());
      file_bytes_ += piece.weight();
      piece.clear();
    }
    ranks_ = std::vector<Rank>();
    held_.clear();
    held_bytes_ = 0;
    room_.release();
  }

  Item* first() {
    if (runs_.empty()) {
      sort_held();
      return ranks_.empty() ? nullptr : ranks_.front().item;
    }
    write_run();
    mapped_ = file_.map();
    heads_.resize(runs_.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      runs_[run].reader = Reader(std::span(mapped_).subspan(runs_[run].offset));
      advance(run);
    }
    return take_least();
  }

  /// Decodes the next item of a run, if it has one, and puts it on the heap.
  void advance(std::size_t run) {
    if (runs_[run].items_left == 0) return;
    --runs_[run].items_left;
    heads_[run] = Item{};  // A codec may expect a fresh value.
    runs_[run].reader.read(heads_[run]);
    ranks_.push_back(rank_of(heads_[run]));
    std::push_heap(ranks_.begin(), ranks_.end(), merges_later);
  }

  /// Moves the least head behind the heap, where next() finds it again.
  Item* take_least() {
    if (ranks_.empty()) return nullptr;
    std::pop_heap(ranks_.begin(), ranks_.end(), merges_later);
    return ranks_.back().item;
  }

  Reservation room_;
  std::deque<Item> held_;
  std::size_t held_bytes_ = 0;
  /// The held items in order, or during a merge the heap of the runs' heads.
  std::vector<Rank> ranks_;
  std::size_t position_ = 0;
  bool is_reading_ = false;

  SpillFile file_;
  std::uint64_t file_bytes_ = 0;
  Bytes mapped_;
  std::vector<Run> runs_;
  std::vector<Item> heads_;
};

}  // namespace bsp::detail
