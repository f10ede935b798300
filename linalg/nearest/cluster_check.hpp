#pragma once

#include <optional>
#include <random>

#include "linalg/nearest/reference.hpp"

namespace bsp::linalg {

/// Checks the passes of k-means with plain loops. Every call throws WrongResult if it finds a fault.
class ClusterCheck {
 public:
  /// `point_count` is that of all members together.
  ClusterCheck(Context& context, Metric metric, std::size_t point_count)
      : context_(&context), metric_(metric), point_count_(point_count), centres_(metric), point_(metric) {}

  /// Starts a pass. `centres` must last until it ends.
  void begin(const Dense& centres);

  /// Compares a few of the points with every centre, to see that none is nearer than their own.
  void check_labels(const kernels::NumberedRows& points, std::span<const std::int32_t> labels);

  /// Checks the totals of all members. They must count every point, and add up to the same as in the last pass.
  /// Lloyd's iterations never raise the inertia, so that must not exceed `last_inertia`, if there is one.
  void check_totals(const kernels::ClusterTotals& totals, std::optional<double> last_inertia);

  /// Adds up the points by their labels once more, for compare_recount().
  void recount(const kernels::NumberedRows& points, std::span<const std::int32_t> labels);
  /// A collective that compares what recount() has found since begin() with the totals of all members.
  void compare_recount(const kernels::ClusterTotals& totals);

 private:
  /// Returns no less than the sum of the lengths of all points.
  [[nodiscard]] double magnitude(const kernels::ClusterTotals& totals) const;
  /// Returns the relative error of a sum over all points, and then over their columns.
  [[nodiscard]] double rounding() const;

  Context* context_;
  Metric metric_;
  std::size_t point_count_;
  ReferenceRows centres_;
  ReferenceRows point_;
  std::mt19937_64 random_{std::random_device{}()};
  std::vector<double> last_column_sums_;
  /// The points of a cluster are compared by their product with these.
  std::vector<double> weights_;
  /// For each cluster its count and that product, and then the inertia and its bound.
  std::vector<double> recounted_;
};

}  // namespace bsp::linalg
