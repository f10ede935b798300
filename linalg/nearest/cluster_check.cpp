#include "linalg/nearest/cluster_check.hpp"

#include <fmt/format.h>

#include <numeric>

#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

/// One point in this many is compared with every centre in each pass, which takes about 2% of the time.
constexpr std::size_t points_for_a_sample = 1024;
constexpr std::size_t points_for_a_sample_beside_a_gpu = 16384;
constexpr std::size_t least_samples = 16;

[[noreturn]] void reject_clusters(const std::string& cause) { throw WrongResult("the clusters are wrong: " + cause); }

}  // namespace

void ClusterCheck::begin(const Dense& centres) {
  centres_.clear();
  centres_.append(centres.ref());
  weights_ = random_weights(centres.cols, 0);
  recounted_.assign(2 * centres.rows + 2, 0);
}

void ClusterCheck::check_labels(const kernels::NumberedRows& points, std::span<const std::int32_t> labels) {
  if (std::ranges::any_of(labels,
                          [&](std::int32_t label) { return static_cast<std::size_t>(label) >= centres_.size(); }))
    reject_clusters("a label names no centre");
  if (context_->verify == Verify::off) return;
  const std::size_t spacing = context_->has_gpu() ? points_for_a_sample_beside_a_gpu : points_for_a_sample;
  const std::size_t samples = context_->verify == Verify::full
                                  ? labels.size()
                                  : std::min(labels.size(), std::max(least_samples, labels.size() / spacing));
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const Range stretch = io::split(labels.size(), samples, sample);
    const std::size_t index = stretch.begin + random_() % stretch.size();
    point_.clear();
    point_.append(points.values.part(index, 0, 1, points.values.cols));
    const ReferenceKey own = point_.key(0, centres_, labels[index]);
    for (std::size_t centre = 0; centre < centres_.size(); ++centre) {
      if (!point_.key(0, centres_, centre).is_below(own.value - own.error)) continue;
      reject_clusters(fmt::format("row {} is in cluster {}, though centre {} is nearer", points.first + index,
                                  labels[index], centre));
    }
  }
}

double ClusterCheck::magnitude(const kernels::ClusterTotals& totals) const {
  double sum = std::sqrt(static_cast<double>(point_count_)) * std::sqrt(2 * totals.inertia);
  for (std::size_t centre = 0; centre < centres_.size(); ++centre)
    sum += static_cast<double>(totals.members[centre]) * length_of(centres_.row(centre));
  // Squares that underflow are missing from the inertia.
  return sum + 1e-150 * static_cast<double>(point_count_);
}

double ClusterCheck::rounding() const {
  return 4 * static_cast<double>(point_count_ + weights_.size() + 8) * DBL_EPSILON;
}

void ClusterCheck::check_totals(const kernels::ClusterTotals& totals, std::optional<double> last_inertia) {
  if (context_->verify == Verify::off) return;
  const std::int64_t counted = std::accumulate(totals.members.begin(), totals.members.end(), std::int64_t{0});
  if (std::cmp_not_equal(counted, point_count_))
    reject_clusters(fmt::format("they hold {} points, and not {}", counted, point_count_));

  std::vector<double> column_sums(totals.sums.cols);
  for (std::size_t centre = 0; centre < totals.sums.rows; ++centre)
    add_multiple(totals.sums.row(centre), column_sums, 1);
  const double sum_error = rounding() * magnitude(totals);
  for (std::size_t col = 0; col < last_column_sums_.size(); ++col) {
    if (std::abs(column_sums[col] - last_column_sums_[col]) <= sum_error) continue;
    reject_clusters(fmt::format("column {} of their points adds up to {}, and before to {}", col, column_sums[col],
                                last_column_sums_[col]));
  }
  last_column_sums_ = std::move(column_sums);

  // A centre that rounding has put beside its mean adds the square of that gap for each of its points.
  double slack = 1e-290;
  for (std::size_t centre = 0; centre < centres_.size(); ++centre)
    slack += static_cast<double>(point_count_) * std::pow(rounding() * length_of(centres_.row(centre)), 2);
  if (metric_ == Metric::cosine) slack += static_cast<double>(point_count_ * (weights_.size() + 8)) * 4 * DBL_EPSILON;
  if (!(totals.inertia <= last_inertia.value_or(DBL_MAX) * (1 + rounding()) + slack))
    reject_clusters(fmt::format("their inertia has risen from {} to {}", last_inertia.value_or(0), totals.inertia));
}

void ClusterCheck::recount(const kernels::NumberedRows& points, std::span<const std::int32_t> labels) {
  if (context_->verify == Verify::off) return;
  const std::span inertia = std::span(recounted_).last(2);
  for_each_run({0, labels.size()}, 2048 / points.values.cols, [&](Range run) {
    point_.clear();
    point_.append(points.values.part(run.begin, 0, run.size(), points.values.cols));
    for (std::size_t index = 0; index < run.size(); ++index) {
      const std::size_t label = labels[run.begin + index];
      const ReferenceKey key = point_.key(index, centres_, label);
      recounted_[2 * label] += 1;
      recounted_[2 * label + 1] += dot_product(point_.row(index), weights_);
      inertia[0] += key.value;
      inertia[1] += key.error;
    }
  });
}

void ClusterCheck::compare_recount(const kernels::ClusterTotals& totals) {
  if (context_->verify == Verify::off) return;
  context_->group.all_reduce(std::span(recounted_), Sum{});
  const double sum_error = rounding() * magnitude(totals) * length_of(weights_);
  for (std::size_t centre = 0; centre < centres_.size(); ++centre) {
    if (recounted_[2 * centre] != static_cast<double>(totals.members[centre]) ||
        !(std::abs(recounted_[2 * centre + 1] - dot_product(totals.sums.row(centre), weights_)) <= sum_error)) {
      reject_clusters(fmt::format("the totals of cluster {} are not those of its points", centre));
    }
  }
  const std::span inertia = std::span(recounted_).last(2);
  if (!ReferenceKey{inertia[0], inertia[1] + rounding() * inertia[0]}.agrees_with(totals.inertia))
    reject_clusters(fmt::format("their inertia is {}, and should be {}", totals.inertia, inertia[0]));
}

}  // namespace bsp::linalg
