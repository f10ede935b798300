#include "kernels/search/scanner.hpp"

#include <bit>

namespace bsp::kernels::search {
namespace {

/// Returns the share of all pairs whose keys a tier may compute in vain, and still be faster than the next.
constexpr double tolerable_waste(Tier tier) {
  if (tier == Tier::int8) return 1.0 / 48;
  return tier == Tier::int16 ? 1.0 / 8 : 1.0 / 2;
}

constexpr double first_credit = 1024;
constexpr double most_credit = 65536;
/// While the lists fill, even a good screen lets through a few pairs in vain for each that is taken.
constexpr double credit_for_a_neighbour = 4;

/// Cuts `runs` into pieces of at most `most` rows, which is a multiple of `unit`.
std::vector<Run> cut_runs(std::span<const Run> runs, std::size_t most, std::size_t unit) {
  std::vector<Run> pieces;
  for (const Run run : runs) {
    if (run.size() == 0) continue;
    const std::size_t step = even_step(run.size(), most, unit);
    for (std::size_t first = run.first; first < run.end; first += step)
      pieces.push_back({first, std::min(run.end, first + step)});
  }
  return pieces;
}

}  // namespace

void Scanner::begin(const ScanPlan& plan) {
  plan_ = &plan;
  loaded_ = {};
  const auto prepare = [&](auto& operands) {
    operands.block = {};
    operands.packer.prepare(plan.frame, plan.screens.has_narrow_sums);
  };
  std::apply([&](auto&... operands) { (prepare(operands), ...); }, operands_);
}

void Scanner::scan(const LoadedRows& queries, std::span<const Run> blocks, NeighbourLists& lists,
                   std::span<const std::int32_t> offered, KeptQueries* kept) {
  queries_ = &queries;
  lists_ = &lists;
  offered_ = offered;
  kept_ = kept;
  const Run all{queries.first(), queries.end()};
  if (!plan_->tier) return compute_all(all, blocks);
  if (plan_->tier == Tier::int8) return scan_in<Tier::int8>(all, blocks);
  plan_->tier == Tier::int16 ? scan_in<Tier::int16>(all, blocks) : scan_in<Tier::doubles>(all, blocks);
}

template <Tier tier>
const auto& Scanner::screen() const {
  if constexpr (tier == Tier::doubles) {
    return plan_->screens.doubles;
  } else {
    return tier == Tier::int8 ? plan_->screens.int8 : plan_->screens.int16;
  }
}

template <Tier tier>
void Scanner::scan_in(Run queries, std::span<const Run> blocks) {
  if (blocks.empty()) return;
  const std::size_t row_bytes = RowPacker<tier>::bytes_for(plan_->base.values.cols);
  const std::size_t panel_rows = screen<tier>().panel_rows;
  const std::vector<Run> pieces =
      cut_runs(blocks, whole_groups(plan_->block_bytes / row_bytes, panel_rows), panel_rows);
  const std::size_t most_queries = whole_groups(plan_->query_bytes / row_bytes, strip_queries);
  for (const Run chunk : cut_runs({&queries, 1}, most_queries, strip_queries)) {
    pack_queries<tier>(chunk);
    credit_ = first_credit;
    for (std::span left(pieces); !left.empty(); left = left.subspan(1)) {
      const std::size_t reached = screen_block<tier>(chunk, left.front());
      if (credit_ >= 0) continue;
      scan_after<tier>({reached, chunk.end}, left.first(1));
      scan_after<tier>(chunk, left.subspan(1));
      break;
    }
  }
}

template <Tier tier>
void Scanner::pack_queries(Run queries) {
  Operands<tier>& operands = std::get<Operands<tier>>(operands_);
  if constexpr (tier != Tier::doubles) {
    if (kept_ != nullptr && tier == plan_->tier && queries == Run{queries_->first(), queries_->end()}) {
      if (std::exchange(kept_->tier, tier) != tier)
        operands.packer.pack_queries(*queries_, queries.first, queries.size(), kept_->memory, kept_->packed);
      operands.queries = &kept_->packed;
      return;
    }
  }
  operands.packer.pack_queries(*queries_, queries.first, queries.size(), query_memory_, operands.own_queries);
  operands.queries = &operands.own_queries;
}

template <Tier tier>
void Scanner::scan_after(Run queries, std::span<const Run> blocks) {
  if constexpr (tier == Tier::doubles) {
    compute_all(queries, blocks);
  } else {
    scan_in<tier == Tier::int8 ? Tier::int16 : Tier::doubles>(queries, blocks);
  }
}

/// Returns the first query that is left, which is the end unless the tier has run out of credit.
template <Tier tier>
std::size_t Scanner::screen_block(Run queries, Run block) {
  const bool mutual = plan_->pairing == Pairing::mutual;
  if (mutual && block.end <= queries.first + 1) return queries.end;
  auto& [packer, own_queries, packed, base, base_memory, packed_block, base_needs] =
      std::get<Operands<tier>>(operands_);
  const auto [panel_rows, find] = screen<tier>();
  load_block(block);
  if (std::exchange(packed_block, block) != block) packer.pack_base(base_, panel_rows, base_memory, base);
  base_needs.resize(base.scales.size());
  for (std::size_t row = 0; mutual && row < block.size(); ++row)
    base_needs[row] = packer.need(base.biases[row], lists_->limit(block.first + row));

  StripOf<tier> strip{.words = packer.words(),
                      .panels = base.data,
                      .panel_count = parts_of(block.size(), panel_rows),
                      .base_scale = base.scales.data(),
                      .base_bias = base.biases.data(),
                      .base_need = base_needs.data(),
                      .mutual = mutual};
  for (std::size_t first = queries.first; first < queries.end; first += strip_queries) {
    if (credit_ < 0) return first;
    const std::size_t top = first - queries.first;
    if (plan_->rows_ahead != 0) queries_->prefetch(first + plan_->rows_ahead, strip_queries);
    strip.queries = packed->data + top * packer.words();
    for (std::size_t row = 0; row < strip_queries; ++row) {
      strip.start[row] = packer.start(packed->sizes[top + row], base.largest);
      strip.scale[row] = packed->scales[top + row];
      strip.bias[row] = packed->biases[top + row];
      strip.need[row] = first + row < queries.end ? packer.need(strip.bias[row], lists_->limit(first + row)) : INFINITY;
    }
    std::size_t panel = mutual && first > block.first ? (first - block.first) / panel_rows : 0;
    for (; (panel = find(strip, panel)) < strip.panel_count; ++panel)
      take_survivors<tier>(strip, queries, first, panel * panel_rows);
    credit_ =
        std::min(most_credit, credit_ + tolerable_waste(tier) * static_cast<double>(strip_queries * block.size()));
  }
  return queries.end;
}

/// Each neighbour that is taken raises what the next must reach, so a survivor is tested again before its key is
/// computed.
template <Tier tier>
void Scanner::take_survivors(StripOf<tier>& strip, Run queries, std::size_t first_query, std::size_t first_column) {
  Operands<tier>& operands = std::get<Operands<tier>>(operands_);
  for (unsigned rows = strip.rows; rows != 0; rows &= rows - 1) {
    const std::size_t row = std::countr_zero(rows);
    const std::size_t query = first_query + row;
    if (query >= queries.end) return;
    for (std::uint64_t left = strip.survivors[row]; left != 0; left &= left - 1) {
      const std::size_t column = first_column + std::countr_zero(left);
      const std::size_t number = loaded_.first + column;
      if (number >= loaded_.end || !is_wanted(query, number)) continue;
      const auto upper = strip.upper[row][column - first_column];
      if (upper - strip.base_bias[column] < strip.need[row] &&
          (!strip.mutual || upper - strip.bias[row] < strip.base_need[column])) {
        continue;
      }
      const bool is_taken = compute(query, number);
      credit_ += is_taken ? credit_for_a_neighbour : -1;
      if (!is_taken) continue;
      strip.need[row] = operands.packer.need(strip.bias[row], lists_->limit(query));
      if (strip.mutual)
        operands.base_needs[column] = operands.packer.need(strip.base_bias[column], lists_->limit(number));
    }
  }
}

void Scanner::compute_all(Run queries, std::span<const Run> blocks) {
  // This many entries of the base stay in the second-level cache while the queries pass.
  constexpr std::size_t cached_entries = std::size_t{1} << 14;
  if (queries.size() == 0) return;
  for (const Run block : cut_runs(blocks, cached_entries / plan_->base.values.cols + 1, 1)) {
    load_block(block);
    for (std::size_t query = queries.first; query < queries.end; ++query) {
      for (std::size_t row = block.first; row < block.end; ++row) {
        if (is_wanted(query, row)) compute(query, row);
      }
    }
  }
}

void Scanner::load_block(Run block) {
  if (loaded_ == block) return;
  loaded_ = {};
  base_.load(plan_->base, block.first, block.size());
  loaded_ = block;
}

inline bool Scanner::is_wanted(std::size_t query, std::size_t row) const {
  if (plan_->pairing != Pairing::all) return plan_->pairing == Pairing::mutual ? row > query : row != query;
  return offered_.empty() || std::cmp_not_equal(offered_[query - queries_->first()], row);
}

inline bool Scanner::compute(std::size_t query, std::size_t row) {
  ++computed_;
  const double key = queries_->key(query, base_, row);
  const bool is_taken = lists_->offer(query, {key, static_cast<std::int64_t>(row)});
  return (plan_->pairing == Pairing::mutual && lists_->offer(row, {key, static_cast<std::int64_t>(query)})) || is_taken;
}

}  // namespace bsp::kernels::search
