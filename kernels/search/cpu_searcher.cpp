// How the threads of the host share a search, and a pass of k-means.
#include "kernels/search/cpu_searcher.hpp"

#include <fmt/format.h>

#include <numeric>

#include <bsp/core/thread_pool.hpp>

#include "kernels/search/arguments.hpp"
#include "kernels/search/scanner.hpp"

namespace bsp::kernels::search {
namespace {

/// A packed block of the base stays in the second-level cache, and the packed queries in the third.
constexpr std::size_t most_block_bytes = std::size_t{256} << 10;
constexpr std::size_t most_query_bytes = std::size_t{8} << 20;
/// The base is packed again for each chunk of queries. With this many, that takes about 1% of the time.
constexpr std::size_t most_chunk_rows = 4096;
/// With fewer rows on either side, packing the other side costs more than computing every key.
constexpr std::size_t least_screened_rows = 5;
/// Narrower rows have too few products to pay for the keys that int8 lets through. Wider ones could overflow its sums.
constexpr std::size_t least_int8_width = 64;
constexpr std::size_t most_int8_width = std::size_t{1} << 16;
constexpr std::size_t most_int16_width = std::size_t{1} << 24;

/// Cuts `rows` into blocks, in an order that leaps about. If a sorted base were taken in order, nearly every row would
/// be the nearest so far, and its key would have to be computed.
std::vector<Run> scattered_blocks(const NumberedRows& rows, std::size_t block_rows) {
  const std::size_t count = parts_of(rows.values.rows, block_rows);
  std::size_t leap = count * 618 / 1000;
  while (std::gcd(leap, count) != 1) ++leap;
  std::vector<Run> blocks(count);
  for (std::size_t place = 0, block = 0; place < count; ++place, block = (block + leap) % count)
    blocks[place] = {rows.first + block * block_rows,
                     rows.first + std::min(rows.values.rows, (block + 1) * block_rows)};
  return blocks;
}

/// Returns how many pairs of `queries` and `base` a search looks at.
std::uint64_t count_pairs(const NumberedRows& queries, const NumberedRows& base, Pairing pairing) {
  if (pairing != Pairing::mutual) return queries.values.rows * base.values.rows;
  const std::size_t end = base.first + base.values.rows;
  std::uint64_t pairs = 0;
  for (std::size_t query = queries.first; query < queries.first + queries.values.rows; ++query)
    pairs += end - std::clamp(query + 1, base.first, end);
  return pairs;
}

class CpuSearcher final : public Searcher {
 public:
  CpuSearcher(const SearchOptions& options, const Screens& screens)
      : options_(options),
        threads_(std::max(options.threads, 1)),
        routines_(row_routines(options.cpu_kernel)),
        screens_(screens) {
    scanners_.reserve(threads_);
    for (std::size_t thread = 0; thread < threads_; ++thread) scanners_.emplace_back(routines_, options.metric);
  }

  [[nodiscard]] std::string engine() const override {
    if (!fastest_tier_) return fmt::format("{}, computing every distance", screens_.name);
    return fmt::format("{}, screening in {}", screens_.name,
                       std::array{"int8", "int16", "f64"}.at(static_cast<std::size_t>(*fastest_tier_)));
  }
  [[nodiscard]] bool pairs_mutually() const override { return true; }
  [[nodiscard]] SearchStatistics statistics() const override {
    SearchStatistics totals = statistics_;
    for (const Scanner& scanner : scanners_) totals.computed += scanner.computed();
    return totals;
  }

  void search(const NumberedRows& queries, const NumberedRows& base, Pairing pairing, NeighbourLists& lists) override {
    require_valid_search(queries, base, pairing, lists);
    const std::size_t count = queries.values.rows;
    if (count == 0 || base.values.rows == 0) return;
    const Frame frame(base, routines_, options_.metric);
    const ScanPlan plan = plan_for(queries, base, frame, pairing, true);
    for (Scanner& scanner : scanners_) scanner.begin(plan);
    const std::vector<Run> blocks = scattered_blocks(base, block_rows(plan));
    const std::size_t chunk_rows = even_step(count, chunk_limit(queries.values, plan), strip_queries);
    const std::size_t chunks = parts_of(count, chunk_rows);
    // A task starts again in the fastest tier, so it must not be so long that one bad stretch of the base spoils it.
    const std::size_t task_blocks = std::clamp<std::size_t>(blocks.size() * chunks / (8 * threads_), 8, 128);
    std::vector loaded(threads_, LoadedRows(routines_, options_.metric, true));
    share_tasks(options_.threads, chunks * parts_of(blocks.size(), task_blocks), [&](std::size_t task, int thread) {
      const std::size_t first = task % chunks * chunk_rows;
      const std::span left = std::span(blocks).subspan(task / chunks * task_blocks);
      loaded[thread].load(queries, queries.first + first, std::min(chunk_rows, count - first));
      scanners_[thread].scan(loaded[thread], left.first(std::min(task_blocks, left.size())), lists);
    });
    statistics_.pairs += count_pairs(queries, base, pairing);
  }

  /// The points go in waves that are still in the cache when they are added up.
  void assign(const NumberedRows& points, const Dense& centres, std::span<std::int32_t> labels,
              ClusterTotals& totals) override {
    require_valid_assignment(points, centres, labels, totals);
    const NumberedRows base{centres.ref()};
    LoadedRows loaded_centres(routines_, options_.metric, false);
    loaded_centres.load(base, 0, centres.rows);
    const Frame frame(base, routines_, options_.metric);
    const ScanPlan plan = plan_for(points, base, frame, Pairing::all, false);
    for (Scanner& scanner : scanners_) scanner.begin(plan);
    const std::vector<Run> blocks = scattered_blocks(base, block_rows(plan));
    const std::size_t chunks_for_a_thread = threads_ == 1 || blocks.size() > 1 ? 1 : 8;
    // One block of centres stays packed, so small chunks then cost nothing.
    const std::size_t small_rows = blocks.size() == 1 ? (std::size_t{1} << 15) / centres.cols : SIZE_MAX;
    const std::size_t chunk_rows =
        round_up(std::min(small_rows, chunk_limit(points.values, plan) / chunks_for_a_thread) + 1, strip_queries);
    std::vector wave(threads_ * chunks_for_a_thread, LoadedRows(routines_, options_.metric, true));
    for (std::size_t done = 0; done < labels.size(); done += wave.size() * chunk_rows) {
      const std::size_t count = std::min(wave.size() * chunk_rows, labels.size() - done);
      const std::size_t first = points.first + done;
      const std::span guesses = labels.subspan(done, count);
      NeighbourLists lists(first, count, 1);
      const std::span chunks = std::span(wave).first(parts_of(count, chunk_rows));
      share_tasks(options_.threads, chunks.size(), [&](std::size_t task, int thread) {
        LoadedRows& chunk = chunks[task];
        chunk.load(points, first + task * chunk_rows, std::min(chunk_rows, count - task * chunk_rows));
        for (std::size_t point = chunk.first(); point < chunk.end(); ++point) {
          const std::int32_t guess = guesses[point - first];
          if (guess >= 0) lists.offer(point, {chunk.key(point, loaded_centres, guess), guess});
        }
        scanners_[thread].scan(chunk, blocks, lists, guesses.subspan(task * chunk_rows));
      });
      for (std::size_t index = 0; index < count; ++index) {
        const Neighbour nearest = lists.finish(first + index).front();
        statistics_.computed += guesses[index] >= 0 ? 1 : 0;
        guesses[index] = static_cast<std::int32_t>(nearest.id);
        ++totals.members.at(nearest.id);
        totals.inertia += nearest.key;
      }
      add_up(chunks, guesses, totals.sums);
    }
    statistics_.pairs += labels.size() * centres.rows;
  }

 private:
  /// Each thread adds up its own clusters, so the order of a sum does not depend on the number of threads.
  void add_up(std::span<const LoadedRows> chunks, std::span<const std::int32_t> labels, Dense& sums) const {
    run_on_threads(static_cast<int>(threads_), [&](int thread) {
      for (const LoadedRows& chunk : chunks) {
        for (std::size_t point = chunk.first(); point < chunk.end(); ++point) {
          const std::int32_t label = labels[point - chunks.front().first()];
          if (threads_ == 1 || label % options_.threads == thread) chunk.add_to(point, sums.row(label).data());
        }
      }
    });
  }

  /// Half of a thread's memory holds packed queries, and a quarter holds queries that had to be converted.
  ScanPlan plan_for(const NumberedRows& queries, const NumberedRows& base, const Frame& frame, Pairing pairing,
                    bool may_use_int8) {
    const std::size_t width = base.values.cols;
    std::optional tier = Tier::doubles;
    if (options_.screens && screens_.int16.find != nullptr && width <= most_int16_width) tier = Tier::int16;
    if (tier == Tier::int16 && may_use_int8 && screens_.int8.find != nullptr && width >= least_int8_width &&
        width <= most_int8_width) {
      tier = Tier::int8;
    }
    if (std::min(queries.values.rows, base.values.rows) < least_screened_rows) tier.reset();
    if (tier) fastest_tier_ = std::min(*tier, fastest_tier_.value_or(*tier));
    const std::size_t memory = options_.memory / threads_;
    return {screens_,
            frame,
            base,
            pairing,
            tier,
            std::min(most_query_bytes, memory / 2),
            std::min(most_block_bytes, memory / 16)};
  }

  static std::size_t block_rows(const ScanPlan& plan) {
    const std::size_t rows = plan.block_bytes / PackedRows<Tier::int16>::bytes_for(plan.base.values.cols);
    return std::max(widest_panel, rows / widest_panel * widest_panel);
  }

  [[nodiscard]] std::size_t chunk_limit(const ConstMatrixRef& queries, const ScanPlan& plan) const {
    const std::size_t rows = std::min({most_chunk_rows, options_.memory / threads_ / 4 / LoadedRows::bytes_for(queries),
                                       plan.query_bytes / PackedRows<Tier::int16>::bytes_for(queries.cols)});
    return std::max(strip_queries, rows / strip_queries * strip_queries);
  }

  SearchOptions options_;
  std::size_t threads_;
  const RowRoutines& routines_;
  const Screens& screens_;
  std::vector<Scanner> scanners_;
  std::optional<Tier> fastest_tier_;
  SearchStatistics statistics_;
};

}  // namespace

const Screens& screens_for([[maybe_unused]] CpuKernel wanted) {
#ifdef __x86_64__
  const bool may_be_wide = wanted == CpuKernel::automatic || wanted == CpuKernel::avx512;
  if (may_be_wide && __builtin_cpu_supports("avx512vnni")) return avx512_vnni_screens;
  if (wanted != CpuKernel::openblas && runs_here(CpuKernel::avx2)) return avx2_screens;
#endif
  return portable_screens;
}

std::unique_ptr<Searcher> make_cpu_searcher(const SearchOptions& options, const Screens& screens) {
  return std::make_unique<CpuSearcher>(options, screens);
}

}  // namespace bsp::kernels::search
