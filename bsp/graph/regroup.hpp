// Bringing edges that any peer has made to the owners of their sources.
#pragma once

#include <numeric>

#include <bsp/graph/shuffle.hpp>
#include <bsp/graph/topology.hpp>

namespace bsp::graph::detail {

/// Turns counts, which start at position 1, into the starts of rows. Throws InputError if they are too many.
inline void add_up_starts(std::span<std::uint32_t> counts) {
  if (std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}) >= UINT32_MAX)
    throw InputError("a peer holds at most 2^32 - 1 edges; use more peers");
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
}

/// Rows of records, each of which has the number of a `target`, a `weight`, and an order.
template <class Record>
struct RecordRows {
  std::vector<std::uint32_t> starts;
  EdgeArray<Record> records;

  /// Replaces each run of records with one target by `merge(first, next)`, applied from the left.
  template <class Merge>
  void merge_parallel(Merge merge) {
    std::uint32_t kept = 0;
    for (std::size_t place = 0, edge = 0; place + 1 < starts.size(); ++place) {
      for (; edge < starts[place + 1]; ++edge) {
        if (kept != starts[place] && records[kept - 1].target == records[edge].target) {
          records[kept - 1] = merge(records[kept - 1], records[edge]);
        } else {
          records[kept++] = records[edge];
        }
      }
      starts[place + 1] = kept;
    }
  }

  /// Returns one member of every record as an array of T.
  template <class T, class Member>
  EdgeArray<T> column(EdgeStore& store, Member member) const {
    const EdgeArray<T> values = store.allocate<T>(starts.back());
    for (std::size_t edge = 0; edge < values.size(); ++edge) values[edge] = static_cast<T>(records[edge].*member);
    return values;
  }

  [[nodiscard]] NumberedRows split(EdgeStore& store) const {
    const auto targets = column<std::uint32_t>(store, &Record::target);
    NumberedRows split{{starts, targets.frozen(), {}}, targets};
    const auto kept = records.first(starts.back());
    if (std::ranges::any_of(kept, [](const Record& edge) { return static_cast<float>(edge.weight) != edge.weight; })) {
      split.rows.weights.wide = column<double>(store, &Record::weight).frozen();
    } else if (std::ranges::any_of(kept, [](const Record& edge) { return edge.weight != 1; })) {
      split.rows.weights.narrow = column<float>(store, &Record::weight).frozen();
    }
    return split;
  }
};

/// Returns a key that orders all doubles, NaN included.
inline std::uint64_t order_of(double weight) {
  const auto bits = std::bit_cast<std::uint64_t>(weight);
  return bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

/// A collective. It calls `produce(emit)` twice, to count and then to fill, and `emit` takes the number of a source and
/// a record. The rows are sorted, so they do not depend on which peer made which record.
template <class Record, class Produce>
RecordRows<Record> regroup(const Numbering& numbering, EdgeStore& store, Produce produce) {
  const Range own = numbering.own();
  RecordRows<Record> rows{std::vector<std::uint32_t>(own.size() + 1), {}};
  Shuffle<std::uint32_t> counting(numbering.peer(), [&](std::span<const std::uint32_t> sources) {
    for (const std::uint32_t source : sources) ++rows.starts[source - own.begin + 1];
  });
  produce([&](std::uint32_t source, const Record& /*record*/) { counting.add(numbering.owner(source), source); });
  counting.finish();
  add_up_starts(rows.starts);

  struct Addressed {
    std::uint32_t source;
    Record record;
  };
  rows.records = store.allocate<Record>(rows.starts.back());
  std::vector<std::uint32_t> next = rows.starts;
  Shuffle<Addressed> filling(numbering.peer(), [&](std::span<const Addressed> some) {
    for (const Addressed& edge : some) rows.records[next[edge.source - own.begin]++] = edge.record;
  });
  produce([&](std::uint32_t source, const Record& record) { filling.add(numbering.owner(source), {source, record}); });
  filling.finish();
  for (std::size_t place = 0; place < own.size(); ++place)
    std::sort(rows.records.data() + rows.starts[place], rows.records.data() + rows.starts[place + 1]);
  return rows;
}

}  // namespace bsp::graph::detail
