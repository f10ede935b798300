#include <fmt/format.h>

#include <bsp/linalg/kmeans.hpp>

#include "linalg/nearest/cluster_check.hpp"
#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

using kernels::ClusterTotals;

/// The searcher is given this many entries of the points at a time.
constexpr std::size_t point_block_entries = std::size_t{1} << 26;

/// A checkpoint takes two more copies of the labels, and all three must fit in half of the memory.
bool labels_fit(std::size_t points, std::uint64_t memory) { return 3 * points * sizeof(double) <= memory / 2; }

}  // namespace

class KMeans::Lloyd {
 public:
  Lloyd(Context& context, io::Matrix points, const KMeansOptions& options)
      : context_(context),
        points_(std::move(points)),
        options_(options),
        mine_(context.group.part(points_.shape().rows)),
        searcher_(context.searcher(options.metric, context.memory / 4)),
        check_(context, options.metric, points_.shape().rows) {
    if (options.metric == Metric::dot) throw InputError("k-means has no centres under the inner product");
    if (points_.shape().cols == 0) throw InputError(points_.name(), "holds no values");
    prefetch_rows(points_, mine_);
  }

  void restart(Dense start) {
    if (!start.values.empty() && start.cols != points_.shape().cols)
      throw InputError(
          fmt::format("the centres have {} columns, and the points have {}", start.cols, points_.shape().cols));
    for (std::size_t row = 0; row < start.rows && options_.metric == Metric::cosine; ++row)
      set_to_direction(start.row(row), start.row(row));
    state_.centres = std::move(start.values);
    state_.labels.assign(labels_fit(mine_.size(), context_.memory) ? mine_.size() : 0, -1);
    state_.outcome = {};
    labels_are_final_ = false;
  }

  State& state() { return state_; }
  [[nodiscard]] const kernels::Searcher& searcher() const { return *searcher_; }

  [[nodiscard]] Dense centres() const {
    Dense copy(state_.centres.size() / points_.shape().cols, points_.shape().cols);
    copy.values = state_.centres;
    return copy;
  }

  bool step() {
    const Dense before = centres();
    const std::optional<std::int64_t> moved = assign(before, nullptr);
    Dense after = before;
    for (std::size_t centre = 0; centre < after.rows; ++centre) move_centre(centre, after.row(centre));
    // Without labels to compare, centres that stay exactly where they were show that no point has moved.
    const bool is_at_rest = moved ? *moved == 0 : state_.outcome.iterations > 0 && after.values == before.values;
    const bool is_near_rest = options_.tolerance > 0 && kernels::squared_distance(before.values, after.values) <=
                                                            options_.tolerance * mean_variance(before);
    state_.outcome = {state_.outcome.iterations + 1, is_at_rest || is_near_rest, totals_.inertia};
    labels_are_final_ = moved && is_at_rest && after.values == before.values;
    state_.centres = std::move(after.values);
    return !state_.outcome.converged;
  }

  std::vector<std::int64_t> finish(BlockSink* sink) {
    const Deliver deliver = [&](const kernels::NumberedRows& block, std::span<const std::int32_t> labels) {
      check_.recount(block, labels);
      if (sink == nullptr) return;
      const std::vector<std::int64_t> wide(labels.begin(), labels.end());
      sink->write_copy(block.first, 0, {wide.data(), wide.size(), 1});
    };
    const Dense present = centres();
    if (labels_are_final_) {
      check_.begin(present);
      for_each_block(deliver);
    } else {
      assign(present, deliver);
    }
    check_.compare_recount(totals_);
    state_.outcome.inertia = totals_.inertia;
    return totals_.members;
  }

 private:
  using Deliver = std::function<void(const kernels::NumberedRows&, std::span<std::int32_t>)>;

  [[nodiscard]] bool keeps_labels() const { return state_.labels.size() == mine_.size(); }

  /// Calls `visit` with each block of this member's points, and a copy of their labels.
  void for_each_block(const Deliver& visit) {
    const std::size_t most = std::min<std::size_t>(point_block_entries / points_.shape().cols, context_.memory / 256);
    std::vector<std::int32_t> labels;
    for_each_run(mine_, std::min(most, rows_to_borrow(context_, points_)), [&](Range rows) {
      labels.assign(rows.size(), -1);
      for (std::size_t index = 0; index < rows.size() && keeps_labels(); ++index)
        labels[index] = static_cast<std::int32_t>(state_.labels[rows.begin - mine_.begin + index]);
      visit(rows_of(points_, rows), labels);
    });
  }

  /// Leaves the totals of all members in `totals_`. Returns how many points have changed their cluster, unless some
  /// member keeps no labels.
  std::optional<std::int64_t> assign(const Dense& present, const Deliver& deliver) {
    totals_ = {Dense(present.rows, present.cols), std::vector<std::int64_t>(present.rows)};
    check_.begin(present);
    std::int64_t moved = 0;
    for_each_block([&](const kernels::NumberedRows& block, std::span<std::int32_t> labels) {
      try {
        searcher_->assign(block, present, labels, totals_);
      } catch (const kernels::UnusableRow& error) {
        if (!error.is_query()) throw InputError("the centres", error.what());
        refuse_first_unusable(points_, options_.metric, error);
      }
      check_.check_labels(block, labels);
      for (std::size_t index = 0; index < labels.size() && keeps_labels(); ++index)
        moved +=
            std::exchange(state_.labels[block.first - mine_.begin + index], labels[index]) != labels[index] ? 1 : 0;
      if (deliver) deliver(block, labels);
    });
    totals_.sums.values.push_back(totals_.inertia);
    totals_.members.insert(totals_.members.end(), {moved, keeps_labels() ? 0 : 1});
    context_.group.all_reduce(std::span(totals_.sums.values), Sum{});
    context_.group.all_reduce(std::span(totals_.members), Sum{});
    totals_.inertia = totals_.sums.values.back();
    moved = totals_.members[present.rows];
    const bool all_keep_labels = totals_.members.back() == 0;
    totals_.sums.values.pop_back();
    totals_.members.resize(present.rows);
    check_.check_totals(totals_, state_.outcome.iterations > 0 ? std::optional(state_.outcome.inertia) : std::nullopt);
    return all_keep_labels ? std::optional(moved) : std::nullopt;
  }

  void move_centre(std::size_t centre, std::span<double> place) const {
    const std::span sum = totals_.sums.row(centre);
    if (options_.metric == Metric::cosine) return set_to_direction(sum, place);
    const auto divisor = static_cast<double>(totals_.members[centre]);
    if (divisor > 0) std::ranges::transform(sum, place.begin(), [&](double total) { return total / divisor; });
  }

  /// The squared distances from the mean of all points follow from those from the centres that `totals_` belongs to.
  [[nodiscard]] double mean_variance(const Dense& present) const {
    const auto count = static_cast<double>(points_.shape().rows);
    double squares = totals_.inertia * (options_.metric == Metric::cosine ? 2 : 1);
    for (std::size_t col = 0; col < present.cols; ++col) {
      double mean = 0;
      for (std::size_t centre = 0; centre < present.rows; ++centre) mean += totals_.sums(centre, col) / count;
      for (std::size_t centre = 0; centre < present.rows; ++centre) {
        const auto members = static_cast<double>(totals_.members[centre]);
        const double offset = present(centre, col) - mean;
        squares += offset * (members * offset + 2 * (totals_.sums(centre, col) - members * present(centre, col)));
      }
    }
    return squares / count / static_cast<double>(present.cols);
  }

  Context& context_;
  io::Matrix points_;
  KMeansOptions options_;
  Range mine_;
  std::unique_ptr<kernels::Searcher> searcher_;
  ClusterCheck check_;
  State state_;
  ClusterTotals totals_;
  /// The kept labels and `totals_` belong to the present centres.
  bool labels_are_final_ = false;
};

KMeans::KMeans(Context& context, io::Matrix points, const Dense& start, const KMeansOptions& options)
    : lloyd_(std::make_unique<Lloyd>(context, std::move(points), options)) {
  restart(start);
}

KMeans::~KMeans() = default;
void KMeans::restart(const Dense& start) { lloyd_->restart(start); }
KMeans::State& KMeans::state() { return lloyd_->state(); }
Dense KMeans::centres() const { return lloyd_->centres(); }
bool KMeans::step() { return lloyd_->step(); }
std::vector<std::int64_t> KMeans::finish(BlockSink* labels) { return lloyd_->finish(labels); }
const kernels::Searcher& KMeans::searcher() const { return lloyd_->searcher(); }

Estimate estimate_kmeans(Shape points, std::size_t clusters, double iterations, const Resources& resources) {
  constexpr std::size_t copies_of_the_centres = 8;
  const std::size_t mine = parts_of(points.rows, resources.members);
  const bool keeps_labels = labels_fit(mine, resources.memory);
  // A product in int16 takes a quarter of the time of one in doubles, and the rest of a pass as long as 100 centres.
  return {fmt::format("at most {:g} passes of Lloyd's iterations, {} the labels between them", iterations + 1,
                      keeps_labels ? "which keep" : "with no room for"),
          iterations + 1,
          (iterations + 1) * static_cast<double>(mine * points.cols) * static_cast<double>(clusters + 100) / 2,
          (copies_of_the_centres * clusters * points.cols + (keeps_labels ? mine : 0)) * sizeof(double)};
}

}  // namespace bsp::linalg
