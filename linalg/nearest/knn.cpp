// The members divide the queries, and each passes over the whole base. With few queries they divide the base instead,
// and merge their lists.
//
// Queries go in waves, each of which is checked and written when it is done. A batch is a run of waves whose lists are
// in memory together. When a base is searched for its own rows, a pair within a batch is looked at only once.
#include <fmt/format.h>

#include <bsp/linalg/knn.hpp>

#include "linalg/nearest/neighbour_check.hpp"
#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

using kernels::Neighbour;
using kernels::NeighbourLists;
using kernels::Pairing;

/// With fewer queries than this, a member would spend more time on reading the base than on searching it.
constexpr std::size_t least_queries_for_a_member = 256;
constexpr std::size_t wave_rows_for_a_thread = 4096;
constexpr std::size_t wave_rows_for_a_gpu = std::size_t{1} << 16;
constexpr std::size_t base_block_entries = std::size_t{1} << 26;

/// How a search is cut up. The lists may take five eighths of the memory, the searcher a quarter, and the rest is for
/// the blocks that are being written.
struct KnnPlan {
  KnnPlan(Shape base, const Shape* queries, const KnnOptions& options, const Resources& resources, bool has_gpu)
      : query_count(queries != nullptr ? queries->rows : base.rows),
        divides_base(resources.members > 1 && query_count < base.rows &&
                     query_count < least_queries_for_a_member * resources.members) {
    require_values(base, "the base");
    if (queries != nullptr && queries->cols != base.cols)
      throw InputError(fmt::format("the queries have {} columns, and the base has {}", queries->cols, base.cols));
    const std::size_t candidates = base.rows - (queries != nullptr ? 0 : 1);
    if (options.k == 0 || options.k > candidates) {
      throw InputError(fmt::format("cannot find {} neighbours among the {} {}rows of the base", options.k, candidates,
                                   queries != nullptr ? "" : "other "));
    }
    // Merging takes a copy of the lists on their way out, and another on their way in.
    list_bytes = NeighbourLists::bytes_for(options.k) * (divides_base ? 3 : 1);
    require_memory(2 * static_cast<double>(list_bytes), resources.memory, "the neighbours of one query");
    batch_rows = resources.memory / 8 * 5 / list_bytes;
    wave_rows = std::min(
        batch_rows, has_gpu ? wave_rows_for_a_gpu : wave_rows_for_a_thread * (divides_base ? 1 : resources.threads));
  }

  std::size_t query_count;
  bool divides_base;
  std::size_t list_bytes = 0;
  std::size_t batch_rows = 0;
  std::size_t wave_rows = 0;
};

double distance_of(double key, Metric metric) {
  if (metric == Metric::l2) return std::sqrt(key);
  return metric == Metric::dot ? 0 - key : key;
}

class KnnSearch {
 public:
  KnnSearch(Context& context, const io::Matrix& base, const io::Matrix* queries, const KnnOptions& options,
            const KnnPlan& plan, BlockSink& ids, BlockSink* distances)
      : context_(context),
        base_(base),
        queries_(queries != nullptr ? *queries : base),
        is_own_base_(queries == nullptr),
        options_(options),
        plan_(plan),
        ids_(ids),
        distances_(distances),
        searcher_(context.searcher(options.metric, context.memory / 4)),
        check_(context, base, queries, options.metric),
        my_queries_(plan.divides_base ? Range{0, plan.query_count} : context.group.part(plan.query_count)),
        my_base_(plan.divides_base ? context.group.part(base.shape().rows) : Range{0, base.shape().rows}) {
    report_.mean_distances.resize(options.k);
    prefetch_rows(queries_, my_queries_);
    prefetch_rows(base, my_base_);
  }

  KnnReport run() {
    const bool pairs_mutually = is_own_base_ && searcher_->pairs_mutually();
    std::vector<Range> batch;
    for_each_run(my_queries_, plan_.wave_rows, [&](Range wave) {
      const Block block{wave, {0, options_.k}};
      const bool is_wanted = ids_.wants(block) || (distances_ != nullptr && distances_->wants(block));
      if (!batch.empty() && (!is_wanted || !pairs_mutually || wave.end - batch.front().begin > plan_.batch_rows))
        search_batch(std::exchange(batch, {}), pairs_mutually);
      is_wanted ? batch.push_back(wave) : advance(wave.size() * my_base_.size());
    });
    if (!batch.empty()) search_batch(batch, pairs_mutually);
    for (double& sum : report_.mean_distances) sum /= static_cast<double>(std::max<std::uint64_t>(report_.queries, 1));
    report_.engine = searcher_->engine();
    report_.statistics = searcher_->statistics();
    return report_;
  }

 private:
  void search_batch(const std::vector<Range>& waves, bool pairs_mutually) {
    const Range batch{waves.front().begin, waves.back().end};
    NeighbourLists lists(batch.begin, batch.size(), options_.k);
    for (const Range wave : waves) {
      if (pairs_mutually) {
        search(wave, {wave.begin, batch.end}, Pairing::mutual, lists);
        advance(wave.size() * (batch.end - wave.end));
        search(wave, {0, batch.begin}, Pairing::all, lists);
        search(wave, {batch.end, my_base_.end}, Pairing::all, lists);
      } else {
        search(wave, my_base_, is_own_base_ ? Pairing::others : Pairing::all, lists);
      }
      plan_.divides_base ? merge_and_deliver(wave, lists) : deliver(wave, lists);
    }
  }

  void search(Range wave, Range base_rows, Pairing pairing, NeighbourLists& lists) {
    const std::size_t most = base_block_entries / base_.shape().cols * (context_.threads / 4 + 1);
    for_each_run(base_rows, std::min(most, rows_to_borrow(context_, base_)), [&](Range block) {
      try {
        searcher_->search(rows_of(queries_, wave), rows_of(base_, block), pairing, lists);
      } catch (const kernels::UnusableRow& error) {
        refuse_first_unusable(error.is_query() ? queries_ : base_, options_.metric, error);
      }
      advance(wave.size() * block.size());
    });
  }

  void advance(std::uint64_t pairs) { context_.progress(pairs_done_ += pairs, my_queries_.size() * my_base_.size()); }

  /// Each member merges the lists of its part of the wave.
  void merge_and_deliver(Range wave, NeighbourLists& lists) {
    std::vector<std::vector<Neighbour>> parts(context_.group.count());
    for (std::size_t member = 0; member < parts.size(); ++member) {
      const Range part = io::split(wave.size(), parts.size(), member);
      for (std::size_t query = part.begin; query < part.end; ++query)
        std::ranges::copy(lists.finish(wave.begin + query), std::back_inserter(parts[member]));
    }
    const Range part = context_.group.part(wave.size());
    const Range mine{wave.begin + part.begin, wave.begin + part.end};
    NeighbourLists merged(mine.begin, mine.size(), options_.k);
    for (const std::vector<Neighbour>& found : context_.group.all_to_all(std::move(parts))) {
      for (std::size_t index = 0; index < found.size(); ++index)
        merged.offer(mine.begin + index / options_.k, found[index]);
    }
    deliver(mine, merged);
  }

  void deliver(Range queries, NeighbourLists& lists) {
    std::vector<NeighbourCheck::List> finished(queries.size());
    for (std::size_t index = 0; index < queries.size(); ++index) finished[index] = lists.finish(queries.begin + index);
    report_.checked += check_.check(queries.begin, finished);
    report_.queries += queries.size();
    const std::size_t k = options_.k;
    const std::size_t block_bytes = std::min<std::size_t>(context_.memory / 64, std::size_t{4} << 20);
    for_each_run(queries, block_bytes / sizeof(double) / k, [&](Range rows) {
      std::vector<std::int64_t> ids(rows.size() * k);
      Dense distances(rows.size(), k);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const NeighbourCheck::List list = finished[rows.begin - queries.begin + row];
        for (std::size_t place = 0; place < k; ++place) {
          ids[row * k + place] = list[place].id;
          report_.mean_distances[place] += distances(row, place) = distance_of(list[place].key, options_.metric);
        }
      }
      ids_.write_copy(rows.begin, 0, {ids.data(), rows.size(), k});
      if (distances_ != nullptr) distances_->write_copy(rows.begin, 0, distances.ref());
    });
  }

  Context& context_;
  const io::Matrix& base_;
  const io::Matrix& queries_;
  bool is_own_base_;
  KnnOptions options_;
  KnnPlan plan_;
  BlockSink& ids_;
  BlockSink* distances_;
  std::unique_ptr<kernels::Searcher> searcher_;
  NeighbourCheck check_;
  Range my_queries_;
  Range my_base_;
  std::uint64_t pairs_done_ = 0;
  KnnReport report_;
};

}  // namespace

KnnReport knn(Context& context, const io::Matrix& base, const io::Matrix* queries, const KnnOptions& options,
              BlockSink& ids, BlockSink* distances) {
  const Shape query_shape = queries != nullptr ? queries->shape() : Shape{};
  KnnPlan plan(base.shape(), queries != nullptr ? &query_shape : nullptr, options, resources_of(context),
               context.has_gpu());
  // Members that merge their lists must have the same waves, whatever their devices.
  if (plan.divides_base) plan.wave_rows = context.group.all_reduce(plan.wave_rows, Min{});
  return KnnSearch(context, base, queries, options, plan, ids, distances).run();
}

Estimate estimate_knn(Shape base, const Shape* queries, const KnnOptions& options, const Resources& resources) {
  const KnnPlan plan(base, queries, options, resources, false);
  const std::size_t mine = plan.divides_base ? plan.query_count : parts_of(plan.query_count, resources.members);
  const std::size_t held = std::min(mine, queries != nullptr ? plan.wave_rows : plan.batch_rows);
  const double seen = static_cast<double>(base.rows) / (plan.divides_base ? resources.members : 1) -
                      (queries != nullptr ? 0 : static_cast<double>(held) / 2);
  const double waves = static_cast<double>(parts_of(mine, plan.wave_rows)) * resources.members;
  // A product in int16 takes a quarter of the time of one in doubles.
  return {fmt::format("an exact search, in which the peers divide the {}", plan.divides_base ? "base" : "queries"),
          std::round(waves * seen / static_cast<double>(base.rows)),
          2 * static_cast<double>(mine) * seen * static_cast<double>(base.cols) / 4,
          held * plan.list_bytes +
              std::min<std::uint64_t>(resources.memory / 4, std::uint64_t{4} * resources.threads << 20)};
}

}  // namespace bsp::linalg
