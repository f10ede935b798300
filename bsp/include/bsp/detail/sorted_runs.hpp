// The parts of an external sort that do not depend on the type of its items. They are compiled into the library, so
// that an app does not compile a sort for each of its channels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <bsp/detail/workspace.hpp>
#include <bsp/stream.hpp>

namespace bsp::detail {

/// An item, with a number that orders it wherever the numbers of two items differ.
struct Rank {
  std::uint64_t prefix;
  void* item;
};

using ItemLess = bool (*)(const void* left, const void* right);

/// Sorts by prefix and then by `less`, and keeps the order of equal items.
void sort_ranks(std::vector<Rank>& ranks, ItemLess less);

/// Sorted runs in a scratch file. All are written first, and then they are merged.
class SortedRuns {
 public:
  SortedRuns(const std::shared_ptr<Workspace>& workspace, ItemLess less) : file_(workspace), less_(less) {}

  [[nodiscard]] std::size_t size() const { return runs_.size(); }
  /// Appends a run of the items of `sorted`.
  void write(const std::vector<Rank>& sorted, void (*encode)(Writer& out, const void* item));

  /// Returns a reader that stands at the next item of a run, or null if the run has no more. The caller must decode
  /// that item and offer() it. The disk gets back the space of the items before it.
  Reader* next_of(std::size_t run);
  /// The items of the runs must lie in one array in the order of the runs, because their addresses break ties.
  void offer(Rank head);
  /// Returns the least item that was offered and forgets it, or returns null if there is none.
  void* take_least();

 private:
  struct Run {
    std::uint64_t end = 0;
    std::size_t items_left = 0;
    /// The run's bytes before this offset have been given back.
    std::uint64_t kept_from = 0;
    Reader reader{};
  };

  SpillFile file_;
  ItemLess less_;
  Bytes mapped_;
  std::vector<Run> runs_;
  std::vector<Rank> heap_;
};

}  // namespace bsp::detail
