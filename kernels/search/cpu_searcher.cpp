// How the threads of the host share a search, and a pass of k-means.
#include "kernels/search/cpu_searcher.hpp"

#include <fmt/format.h>

#include <map>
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
/// Sums in 16 bits leave wider rows too few digits.
constexpr std::size_t most_narrow_width = 512;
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
    const ScanPlan plan = plan_for(queries, base, frame, pairing);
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

  /// The points go in waves that are still in the cache when they are added up. The frame comes from the first points,
  /// and not from the centres, so that points stay packed from one pass to the next.
  void assign(const NumberedRows& points, const Dense& centres, std::span<std::int32_t> labels,
              ClusterTotals& totals) override {
    require_valid_assignment(points, centres, labels, totals);
    if (labels.empty()) return;
    const NumberedRows base{centres.ref()};
    LoadedRows loaded_centres(routines_, options_.metric, false);
    loaded_centres.load(base, 0, centres.rows);
    if (!points_frame_) points_frame_.emplace(points, routines_, options_.metric, true);
    ScanPlan plan = plan_for(points, base, *points_frame_, Pairing::all);
    const std::vector<Run> blocks = scattered_blocks(base, block_rows(plan));
    const std::size_t chunks_for_a_thread = threads_ == 1 || blocks.size() > 1 ? 1 : 16;
    // One block of centres stays packed, so small chunks then cost nothing.
    const std::size_t small_rows = blocks.size() == 1 ? (std::size_t{1} << 14) / centres.cols : SIZE_MAX;
    const std::size_t chunk_rows =
        round_up(std::max<std::size_t>(1, std::min(small_rows, chunk_limit(points.values, plan) / chunks_for_a_thread)),
                 strip_queries);
    if (blocks.size() == 1 && threads_ == 1) plan.rows_ahead = chunk_rows;
    for (Scanner& scanner : scanners_) scanner.begin(plan);
    std::vector wave(threads_ * chunks_for_a_thread, PointChunk{LoadedRows(routines_, options_.metric, true)});
    for (std::size_t done = 0; done < labels.size(); done += wave.size() * chunk_rows) {
      const std::span guesses = labels.subspan(done, std::min(wave.size() * chunk_rows, labels.size() - done));
      const Run all{points.first + done, points.first + done + guesses.size()};
      const std::span chunks = std::span(wave).first(parts_of(all.size(), chunk_rows));
      for (std::size_t index = 0; index < chunks.size(); ++index) {
        chunks[index].run = {all.first + index * chunk_rows, std::min(all.end, all.first + (index + 1) * chunk_rows)};
        chunks[index].kept = room_to_keep(chunks[index].run, plan);
      }
      NeighbourLists lists(all.first, all.size(), 1);
      share_tasks(options_.threads, chunks.size(), [&](std::size_t task, int thread) {
        auto& [rows, run, kept] = chunks[task];
        const std::span own_guesses = guesses.subspan(run.first - all.first, run.size());
        rows.load(points, run.first, run.size(), kept != nullptr && kept->tier);
        offer_guesses(rows, loaded_centres, own_guesses, lists);
        scanners_[thread].scan(rows, blocks, lists, own_guesses, kept);
      });
      take_labels(all, lists, guesses, totals);
      add_up(chunks, guesses, totals.sums);
    }
    statistics_.pairs += labels.size() * centres.rows;
  }

 private:
  struct alignas(128) PointChunk {
    LoadedRows rows;
    Run run{};
    /// It is null if there is no room to keep these points packed.
    KeptQueries* kept = nullptr;
  };

  /// Packed points may take half of the memory.
  KeptQueries* room_to_keep(Run points, const ScanPlan& plan) {
    const std::pair name(points.first, points.end);
    if (const auto found = kept_.find(name); found != kept_.end()) return &found->second;
    if (!plan.tier || plan.tier == Tier::doubles) return nullptr;
    const std::size_t width = plan.base.values.cols;
    const std::size_t row_bytes =
        plan.tier == Tier::int8 ? RowPacker<Tier::int8>::bytes_for(width) : RowPacker<Tier::int16>::bytes_for(width);
    const std::size_t bytes = cpu::Workspace::bytes_for(points.size() * row_bytes) + 2 * sizeof(KeptQueries);
    if (kept_bytes_ + bytes > options_.memory / 2) return nullptr;
    kept_bytes_ += bytes;
    return &kept_[name];
  }

  static void offer_guesses(const LoadedRows& points, const LoadedRows& centres, std::span<const std::int32_t> guesses,
                            NeighbourLists& lists) {
    for (std::size_t index = 0; index < guesses.size(); ++index) {
      if (guesses[index] < 0) continue;
      if (index + 1 < guesses.size()) centres.prefetch(std::max(guesses[index + 1], 0), 1);
      const std::size_t point = points.first() + index;
      lists.offer(point, {points.key(point, centres, guesses[index]), guesses[index]});
    }
  }

  void take_labels(Run points, NeighbourLists& lists, std::span<std::int32_t> labels, ClusterTotals& totals) {
    for (std::size_t index = 0; index < points.size(); ++index) {
      const Neighbour nearest = lists.finish(points.first + index).front();
      statistics_.computed += labels[index] >= 0 ? 1 : 0;
      labels[index] = static_cast<std::int32_t>(nearest.id);
      ++totals.members.at(nearest.id);
      totals.inertia += nearest.key;
    }
  }

  /// Each thread adds up its own clusters, so the order of a sum does not depend on the number of threads.
  void add_up(std::span<const PointChunk> chunks, std::span<const std::int32_t> labels, Dense& sums) const {
    run_on_threads(static_cast<int>(threads_), [&](int thread) {
      const std::size_t first = sums.rows * thread / threads_;
      const std::size_t end = sums.rows * (thread + 1) / threads_;
      for (const auto& [chunk, run, kept] : chunks) {
        for (std::size_t point = chunk.first(); point < chunk.end(); ++point) {
          const auto label = static_cast<std::size_t>(labels[point - chunks.front().run.first]);
          if (label >= first && label < end) chunk.add_to(point, sums.row(label).data());
        }
      }
    });
  }

  /// Half of a thread's memory holds packed queries, and a quarter holds queries that had to be converted.
  ScanPlan plan_for(const NumberedRows& queries, const NumberedRows& base, const Frame& frame, Pairing pairing) {
    const std::size_t width = base.values.cols;
    std::optional tier = Tier::doubles;
    if (options_.screens && screens_.int16.find != nullptr && routines_.measure != nullptr &&
        width <= most_int16_width) {
      const bool suits_int8 =
          width >= least_int8_width && width <= (screens_.has_narrow_sums ? most_narrow_width : most_int8_width);
      tier = suits_int8 ? Tier::int8 : Tier::int16;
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
    const std::size_t rows = plan.block_bytes / RowPacker<Tier::int16>::bytes_for(plan.base.values.cols);
    return whole_groups(rows, widest_panel);
  }

  [[nodiscard]] std::size_t chunk_limit(const ConstMatrixRef& queries, const ScanPlan& plan) const {
    const std::size_t rows = std::min({most_chunk_rows, options_.memory / threads_ / 4 / LoadedRows::bytes_for(queries),
                                       plan.query_bytes / RowPacker<Tier::int16>::bytes_for(queries.cols)});
    return whole_groups(rows, strip_queries);
  }

  SearchOptions options_;
  std::size_t threads_;
  const RowRoutines& routines_;
  const Screens& screens_;
  std::vector<Scanner> scanners_;
  std::optional<Tier> fastest_tier_;
  SearchStatistics statistics_;
  std::optional<Frame> points_frame_;
  /// By the numbers of their first row and of their end.
  std::map<std::pair<std::size_t, std::size_t>, KeptQueries> kept_;
  std::uint64_t kept_bytes_ = 0;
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
