// The first centres of k-means.
//
// k-means++ takes a pass over the points for each centre. k-means|| (Bahmani and others, 2012) takes a few passes
// instead, each of which draws many candidates in proportion to their keys. It then weighs each candidate by the points
// that are nearest to it, and runs k-means++ on the candidates alone.
#include <fmt/format.h>

#include <numeric>
#include <optional>
#include <queue>
#include <set>

#include <bsp/io/parallel.hpp>
#include <bsp/linalg/kmeans.hpp>

#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

constexpr int seeding_passes = 4;
constexpr std::size_t least_draws_in_a_pass = 16;

void require_rows_for(const io::Matrix& points, std::size_t count) {
  if (count > points.shape().rows)
    throw InputError(points.name(), fmt::format("has {} rows, too few for {} clusters", points.shape().rows, count));
  if (count == 0 || points.shape().cols == 0) throw InputError(points.name(), "holds no values");
}

/// Rows that differ from one another. Under the cosine they have length 1.
class DistinctRows {
 public:
  DistinctRows(const io::Matrix& points, Metric metric)
      : points_(&points), metric_(metric), rows_(0, points.shape().cols) {}
  DistinctRows(const DistinctRows&) = delete;
  DistinctRows& operator=(const DistinctRows&) = delete;

  /// Adds a row of the points. Returns false, and adds it only if `even_a_copy` is set, if it equals one that is there.
  bool add(std::size_t number, bool even_a_copy = false) {
    Dense row = copy_rows(*points_, {number, number + 1}, metric_);
    if (metric_ == Metric::cosine) set_to_direction(row.values, row.values);
    rows_.values.insert(rows_.values.end(), row.values.begin(), row.values.end());
    const bool is_new = order_.insert(rows_.rows++).second;
    if (!is_new && !even_a_copy) rows_.values.resize(--rows_.rows * rows_.cols);
    return is_new;
  }

  [[nodiscard]] const Dense& rows() const { return rows_; }

 private:
  const io::Matrix* points_;
  Metric metric_;
  Dense rows_;
  std::set<std::size_t, std::function<bool(std::size_t, std::size_t)>> order_{
      [this](std::size_t left, std::size_t right) {
        return std::ranges::lexicographical_compare(rows_.row(left), rows_.row(right));
      }};
};

/// Returns a number between 0 and 1 that depends on its arguments alone, so that it does not matter who draws it.
double random_fraction(std::uint64_t seed, std::uint64_t stream, std::uint64_t index) {
  std::uint64_t bits = 0;
  for (const std::uint64_t word : {seed, stream, index}) {  // Each turn is one step of SplitMix64.
    bits = (bits ^ word) + 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
  }
  return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
}

/// The passes of k-means||.
class Candidates {
 public:
  Candidates(Context& context, const io::Matrix& points, Metric metric, std::uint64_t seed)
      : context_(context),
        points_(points),
        metric_(metric),
        seed_(seed),
        mine_(context.group.part(points.shape().rows)),
        chosen_(points, metric),
        searcher_(context.searcher(metric, context.memory / 4)) {
    prefetch_rows(points, mine_);
    if (mine_.size() * kernels::NeighbourLists::bytes_for(1) <= context.memory / 4)
      kept_.emplace(mine_.begin, mine_.size(), 1);
    chosen_.add(static_cast<std::size_t>(random_fraction(seed, 0, 0) * static_cast<double>(points.shape().rows)) %
                points.shape().rows);
  }

  [[nodiscard]] const Dense& rows() const { return chosen_.rows(); }

  /// Draws up to `count` more candidates, and returns false if none was new. Each point waits for a random time whose
  /// mean is one over its key, and the first to arrive are drawn.
  bool draw(std::size_t count) {
    using Arrival = kernels::Neighbour;
    ++passes_;
    std::priority_queue<Arrival> first;
    for_each_nearest([&](std::size_t point, kernels::Neighbour nearest) {
      if (nearest.key == 0) return;
      const Arrival arrival{std::log(-std::log(random_fraction(seed_, passes_, point))) - std::log(nearest.key),
                            static_cast<std::int64_t>(point)};
      if (first.size() < count || arrival < first.top()) first.push(arrival);
      if (first.size() > count) first.pop();
    });
    std::vector<Arrival> mine;
    for (; !first.empty(); first.pop()) mine.push_back(first.top());
    std::ranges::reverse(mine);
    const auto earliest = [&](std::vector<Arrival> left, const std::vector<Arrival>& right) {
      left.insert(left.end(), right.begin(), right.end());
      std::ranges::inplace_merge(left, left.end() - std::ssize(right));
      left.resize(std::min(count, left.size()));
      return left;
    };
    const std::size_t before = rows().rows;
    for (const Arrival& arrival : context_.group.all_reduce(mine, earliest)) chosen_.add(arrival.id);
    return rows().rows > before;
  }

  /// Returns how many points are nearest to each candidate.
  std::vector<double> weights() {
    std::vector<double> counts(rows().rows);
    for_each_nearest([&](std::size_t /*point*/, kernels::Neighbour nearest) { ++counts.at(nearest.id); });
    context_.group.all_reduce(std::span(counts), Sum{});
    return counts;
  }

 private:
  /// If each point's nearest candidate is kept, only the new candidates are searched. A list of one place is in order
  /// at all times, so finishing it does no harm.
  template <class Visit>
  void for_each_nearest(Visit visit) {
    const std::size_t first = kept_ ? std::exchange(searched_, rows().rows) : 0;
    const kernels::NumberedRows fresh{rows().ref().part(first, 0, rows().rows - first, rows().cols), first};
    for_each_run(mine_, std::min(std::size_t{1} << 16, rows_to_borrow(context_, points_)), [&](Range block) {
      std::optional<kernels::NeighbourLists> own;
      kernels::NeighbourLists& lists = kept_ ? *kept_ : own.emplace(block.begin, block.size(), 1);
      try {
        searcher_->search(rows_of(points_, block), fresh, kernels::Pairing::all, lists);
      } catch (const kernels::UnusableRow& error) {
        refuse_first_unusable(points_, metric_, error);
      }
      for (std::size_t point = block.begin; point < block.end; ++point) visit(point, lists.finish(point).front());
    });
  }

  Context& context_;
  const io::Matrix& points_;
  Metric metric_;
  std::uint64_t seed_;
  Range mine_;
  DistinctRows chosen_;
  std::unique_ptr<kernels::Searcher> searcher_;
  std::optional<kernels::NeighbourLists> kept_;
  std::size_t searched_ = 0;
  std::uint64_t passes_ = 0;
};

/// Returns the index at which the running sum of `costs` passes `fraction` of their total.
std::size_t draw_index(const std::vector<double>& costs, double fraction) {
  double left = fraction * std::accumulate(costs.begin(), costs.end(), 0.0);
  std::size_t last_positive = 0;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    if (costs[index] > 0) last_positive = index;
    left -= costs[index];
    if (left < 0) break;
  }
  return last_positive;
}

/// Greedy k-means++ on weighted candidates. Each centre is the best of a few draws, as in scikit-learn.
Dense choose_among(const Dense& candidates, const std::vector<double>& weights, std::size_t count, std::uint64_t seed,
                   int threads) {
  constexpr std::uint64_t stream = UINT64_MAX;
  const auto trials = static_cast<std::size_t>(2 + std::log(static_cast<double>(count)));
  std::vector<double> costs(candidates.rows, HUGE_VAL);
  Dense tried(trials, candidates.rows);
  Dense centres(count, candidates.cols);
  for (std::size_t centre = 0; centre < count; ++centre) {
    std::vector<std::size_t> drawn(centre == 0 ? 1 : trials);
    for (std::size_t trial = 0; trial < drawn.size(); ++trial)
      drawn[trial] = draw_index(centre == 0 ? weights : costs, random_fraction(seed, stream, centre * trials + trial));
    io::parallel_for(threads, {0, candidates.rows}, [&](Range some) {
      for (std::size_t row = some.begin; row < some.end; ++row) {
        for (std::size_t trial = 0; trial < drawn.size(); ++trial) {
          const double key = kernels::squared_distance(candidates.row(row), candidates.row(drawn[trial]));
          tried(trial, row) = std::min(costs[row], weights[row] * key);
        }
      }
    });
    std::vector<double> totals(drawn.size());
    for (std::size_t trial = 0; trial < drawn.size(); ++trial)
      totals[trial] = std::accumulate(tried.row(trial).begin(), tried.row(trial).end(), 0.0);
    const std::size_t best = std::ranges::min_element(totals) - totals.begin();
    std::ranges::copy(tried.row(best), costs.begin());
    std::ranges::copy(candidates.row(drawn[best]), centres.row(centre).begin());
  }
  return centres;
}

}  // namespace

Dense spaced_rows(const io::Matrix& points, std::size_t count, Metric metric) {
  require_rows_for(points, count);
  const std::size_t rows = points.shape().rows;
  DistinctRows chosen(points, metric);
  // Every row before `unseen` that was passed over is a copy of a chosen one, so the search is linear in all.
  std::size_t unseen = 0;
  for (std::size_t part = 0; part < count; ++part) {
    std::size_t row = io::split(rows, count, part).begin;
    while (!chosen.add(row, unseen == rows) && unseen < rows) row = unseen++;
  }
  return chosen.rows();
}

Dense seeded_rows(Context& context, const io::Matrix& points, std::size_t count, Metric metric, std::uint64_t seed) {
  require_rows_for(points, count);
  Candidates candidates(context, points, metric, seed);
  for (int pass = 0; pass < seeding_passes || candidates.rows().rows < count; ++pass) {
    if (!candidates.draw(std::max(count, least_draws_in_a_pass))) break;
  }
  // Every step here has the same bits on every processor, so the members all come to the same centres.
  return choose_among(candidates.rows(), candidates.weights(), count, seed, context.threads);
}

std::size_t count_repeated_rows(const Dense& rows) {
  std::vector<std::span<const double>> sorted(rows.rows);
  for (std::size_t row = 0; row < rows.rows; ++row) sorted[row] = rows.row(row);
  std::ranges::sort(sorted, std::ranges::lexicographical_compare);
  return std::ranges::unique(sorted, std::ranges::equal).size();
}

}  // namespace bsp::linalg
