#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "kernels/search/packer.hpp"

namespace bsp::kernels::search {

/// The rows with the numbers from `first` up to, but not including, `end`.
struct Run {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
  friend bool operator==(Run, Run) = default;
};

/// Rounds `rows` down to whole groups, but to no fewer than one.
inline std::size_t whole_groups(std::size_t rows, std::size_t group) { return std::max(group, rows / group * group); }

/// What the threads of one call have in common.
struct ScanPlan {
  const Screens& screens;
  const Frame& frame;
  const NumberedRows& base;
  Pairing pairing;
  /// The first tier to try. Without one, every key is computed.
  std::optional<Tier> tier;
  /// The bytes that the packed queries of a thread may take, and its packed block of the base.
  std::size_t query_bytes;
  std::size_t block_bytes;
  /// If it is not zero, the rows that lie this far beyond the queries come next, and are fetched meanwhile.
  std::size_t rows_ahead = 0;
};

/// Queries that have been packed in integers, for later scans of the same rows in the same frame.
struct KeptQueries {
  std::optional<Tier> tier;
  PackedRows<std::int32_t, float> packed;
  cpu::Workspace memory;
};

/// One thread's part of a search. It screens pairs in the fastest tier that rules out enough of them.
///
/// It counts as it goes, so it has its cache lines to itself.
class alignas(128) Scanner {
 public:
  Scanner(const RowRoutines& routines, Metric metric) : base_(routines, metric, false) {}

  /// Starts a call. `plan` must outlast the scans that follow.
  void begin(const ScanPlan& plan);

  /// Offers the base rows of `blocks` to the lists of `queries`. `offered` is empty, or names for each query a base row
  /// that its list has had already. `kept` spares packing the queries again.
  void scan(const LoadedRows& queries, std::span<const Run> blocks, NeighbourLists& lists,
            std::span<const std::int32_t> offered = {}, KeptQueries* kept = nullptr);

  /// Returns how many keys it has computed, in all calls.
  [[nodiscard]] std::uint64_t computed() const { return computed_; }

 private:
  template <Tier tier>
  struct Operands {
    RowPacker<tier> packer;
    typename RowPacker<tier>::Packed own_queries;
    /// Those, or the ones that are kept.
    const typename RowPacker<tier>::Packed* queries = nullptr;
    typename RowPacker<tier>::Packed base;
    cpu::Workspace base_memory;
    /// The rows that `base` holds.
    Run block;
    std::vector<typename RowPacker<tier>::Real> base_needs;
  };
  template <Tier tier>
  using StripOf = Strip<typename RowPacker<tier>::Word, typename RowPacker<tier>::Real>;

  template <Tier tier>
  void scan_in(Run queries, std::span<const Run> blocks);
  template <Tier tier>
  void pack_queries(Run queries);
  template <Tier tier>
  void scan_after(Run queries, std::span<const Run> blocks);
  template <Tier tier>
  std::size_t screen_block(Run queries, Run block);
  template <Tier tier>
  void take_survivors(StripOf<tier>& strip, Run queries, std::size_t first_query, std::size_t first_column);
  template <Tier tier>
  [[nodiscard]] const auto& screen() const;
  void compute_all(Run queries, std::span<const Run> blocks);
  void load_block(Run block);
  [[nodiscard]] bool is_wanted(std::size_t query, std::size_t row) const;
  /// Computes the key of a pair and offers it. Returns true if a list has taken it.
  bool compute(std::size_t query, std::size_t row);

  const ScanPlan* plan_ = nullptr;
  const LoadedRows* queries_ = nullptr;
  NeighbourLists* lists_ = nullptr;
  std::span<const std::int32_t> offered_;
  KeptQueries* kept_ = nullptr;
  LoadedRows base_;
  Run loaded_;
  std::tuple<Operands<Tier::int8>, Operands<Tier::int16>, Operands<Tier::doubles>> operands_;
  /// All tiers pack their queries here, since a tier that has given up does not need its own again.
  cpu::Workspace query_memory_;
  /// How many more keys the present tier may compute in vain before it gives up.
  double credit_ = 0;
  std::uint64_t computed_ = 0;
};

}  // namespace bsp::kernels::search
