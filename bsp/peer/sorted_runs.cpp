#include <algorithm>
#include <array>

#include <bsp/detail/sorted_runs.hpp>

namespace bsp::detail {
namespace {

/// A stable radix sort on the bytes of the prefixes. It passes over a byte that is the same in all of them.
void sort_by_prefix(std::vector<Rank>& ranks) {
  std::vector<Rank> other(ranks.size());
  for (unsigned shift = 0; shift < 64; shift += 8) {
    const auto digit = [&](const Rank& rank) { return (rank.prefix >> shift) & 0xff; };
    std::array<std::size_t, 256> places{};
    for (const Rank& rank : ranks) ++places[digit(rank)];
    if (places[digit(ranks.front())] == ranks.size()) continue;
    std::size_t start = 0;
    for (std::size_t& place : places) start += std::exchange(place, start);
    for (const Rank& rank : ranks) other[places[digit(rank)]++] = rank;
    ranks.swap(other);
  }
}

auto merges_later(ItemLess less) {
  return [less](const Rank& left, const Rank& right) {
    if (left.prefix != right.prefix) return left.prefix > right.prefix;
    return left.item < right.item ? less(right.item, left.item) : !less(left.item, right.item);
  };
}

}  // namespace

void sort_ranks(std::vector<Rank>& ranks, ItemLess less) {
  if (ranks.size() < 2) return;
  sort_by_prefix(ranks);
  for (auto first = ranks.begin(); first != ranks.end();) {
    const auto last = std::find_if(first, ranks.end(), [&](const Rank& rank) { return rank.prefix != first->prefix; });
    if (last - first > 1) std::ranges::stable_sort(first, last, less, &Rank::item);
    first = last;
  }
}

void SortedRuns::write(const std::vector<Rank>& sorted, void (*encode)(Writer& out, const void* item)) {
  constexpr std::size_t piece_bytes = std::size_t{120} << 10;
  constexpr std::size_t lookahead = 8;
  const std::uint64_t start = runs_.empty() ? 0 : runs_.back().end;
  Run run{.end = start, .items_left = sorted.size(), .kept_from = start};
  Writer piece(Writer::Arrays::copied);
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    if (index + lookahead < sorted.size()) __builtin_prefetch(sorted[index + lookahead].item);
    encode(piece, sorted[index].item);
    if (piece.weight() < piece_bytes && index + 1 < sorted.size()) continue;
    file_.write_at(run.end, piece.bytes());
    run.end += piece.weight();
    piece.clear();
  }
  runs_.push_back(run);
}

Reader* SortedRuns::next_of(std::size_t number) {
  constexpr std::uint64_t discard_bytes = std::uint64_t{2} << 20;
  if (mapped_.empty() && runs_.back().end != 0) {
    mapped_ = file_.map();
    for (Run& run : runs_) run.reader = Reader(std::span(mapped_).first(run.end).subspan(run.kept_from));
  }
  Run& run = runs_[number];
  if (run.items_left == 0) return nullptr;
  --run.items_left;
  const std::uint64_t read_up_to = (run.end - run.reader.remaining()) / discard_bytes * discard_bytes;
  if (read_up_to > run.kept_from) {
    file_.discard(run.kept_from, read_up_to - run.kept_from);
    run.kept_from = read_up_to;
  }
  return &run.reader;
}

void SortedRuns::offer(Rank head) {
  heap_.push_back(head);
  std::ranges::push_heap(heap_, merges_later(less_));
}

void* SortedRuns::take_least() {
  if (heap_.empty()) return nullptr;
  std::ranges::pop_heap(heap_, merges_later(less_));
  void* const least = heap_.back().item;
  heap_.pop_back();
  return least;
}

}  // namespace bsp::detail
