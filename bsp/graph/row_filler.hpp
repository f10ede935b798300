#pragma once

#include <sys/mman.h>

#include <bsp/graph/topology.hpp>

namespace bsp::graph::detail {

/// An edge on its way to a position in its owner's rows.
template <class Weight>
struct PlacedEdge {
  std::uint32_t position;
  std::uint32_t target;
  Weight weight;
};

template <>
struct PlacedEdge<Nothing> {
  std::uint32_t position;
  std::uint32_t target;
};

/// Takes edges in any order of their positions. Stores straight to those would miss the cache, and in a scratch file
/// the disk's too. So each run of 65,536 positions first fills from its start, and is put in order at the end.
template <class Weight>
class RowFiller {
 public:
  /// With weights, the rows and the edges that were read would together be too large if all pages were touched at once.
  RowFiller(EdgeStore& store, std::size_t count)
      : targets_(store.allocate<std::uint32_t>(count, pages)),
        weights_(store.allocate<Stored>(has_weights ? count : 0, pages)),
        offsets_(store.allocate<std::uint16_t>(count, pages)) {
    for (std::size_t start = 0; start < count; start += run_size) ends_.push_back(static_cast<std::uint32_t>(start));
  }

  void add(std::span<const PlacedEdge<Weight>> edges) {
    for (const PlacedEdge<Weight>& edge : edges) {
      const std::size_t at = ends_[edge.position / run_size]++;
      // There are more runs than the processor follows by itself.
      __builtin_prefetch(targets_.data() + at + 16, 1);
      __builtin_prefetch(offsets_.data() + at + 32, 1);
      targets_[at] = edge.target;
      offsets_[at] = static_cast<std::uint16_t>(edge.position);
      if constexpr (has_weights) {
        __builtin_prefetch(weights_.data() + at + 16, 1);
        weights_[at] = edge.weight;
      }
    }
  }

  /// Each position must have had its edge.
  NumberedRows finish(Array<std::uint32_t> starts) && {
    put_in_order(targets_);
    put_in_order(weights_);
    offsets_ = {};
    if constexpr (has_weights) {
      join_pages(targets_);
      join_pages(weights_);
    }
    NumberedRows rows{{std::move(starts), targets_.frozen(), {}}, targets_};
    if constexpr (std::same_as<Weight, float>) rows.rows.weights.narrow = weights_.frozen();
    if constexpr (std::same_as<Weight, double>) rows.rows.weights.wide = weights_.frozen();
    return rows;
  }

 private:
  static constexpr std::size_t run_size = std::size_t{1} << 16;
  static constexpr bool has_weights = !std::same_as<Weight, Nothing>;
  static constexpr EdgeStore::Pages pages = has_weights ? EdgeStore::Pages::small : EdgeStore::Pages::huge;
  using Stored = std::conditional_t<has_weights, Weight, float>;

  template <class T>
  void put_in_order(const EdgeArray<T>& values) const {
    std::vector<T> run(std::min(run_size, values.size()));
    for (std::size_t start = 0; start < values.size(); start += run_size) {
      const std::size_t size = std::min(run_size, values.size() - start);
      for (std::size_t at = start; at < start + size; ++at) run[offsets_[at]] = values[at];
      std::copy_n(run.begin(), size, values.data() + start);
    }
  }

  /// Turns small pages into huge ones. It does nothing before Linux 6.1, or in a scratch file.
  template <class T>
  static void join_pages(const EdgeArray<T>& values) {
    constexpr int collapse = 25;  // MADV_COLLAPSE, which older headers lack.
    for (const int advice : {MADV_HUGEPAGE, collapse}) ::madvise(values.data(), values.size_bytes(), advice);
  }

  EdgeArray<std::uint32_t> targets_;
  EdgeArray<Stored> weights_;
  EdgeArray<std::uint16_t> offsets_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace bsp::graph::detail
