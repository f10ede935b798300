#include "kernels/search/frame.hpp"

#include <algorithm>
#include <cfloat>

namespace bsp::kernels::search {
namespace {

constexpr std::size_t most_sampled_rows = 31;
constexpr std::size_t most_sampled_entries = std::size_t{1} << 18;
/// It exceeds all that underflow can take from a sum.
constexpr double underflow_slack = 1e-300;

double median_of(std::vector<double>& values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

}  // namespace

// Medians keep a few wild rows from spoiling the frame for all the others.
Frame::Frame(const NumberedRows& rows, const RowRoutines& routines, Metric metric, bool are_queries)
    : centre_(rows.values.cols) {
  const std::size_t width = centre_.size();
  Dense sample(std::min({rows.values.rows, most_sampled_rows, most_sampled_entries / width + 1}), width);
  LoadedRows loaded(routines, metric, are_queries);
  for (std::size_t row = 0; row < sample.rows; ++row) {
    loaded.load(rows, rows.first + row * rows.values.rows / sample.rows, 1);
    loaded.add_to(loaded.first(), sample.row(row).data());
  }
  std::vector<double> values(sample.rows);
  for (std::size_t col = 0; col < width; ++col) {
    for (std::size_t row = 0; row < sample.rows; ++row) values[row] = sample(row, col);
    centre_[col] = median_of(values);
    levels_.centre_squares += centre_[col] * centre_[col];
  }
  for (std::size_t row = 0; row < sample.rows; ++row) values[row] = squared_distance(sample.row(row), centre_);
  std::erase(values, 0.0);
  if (!values.empty()) scale_ = std::ldexp(1, std::clamp(-std::ilogb(median_of(values)) / 2, -400, 400));

  levels_.is_dot = metric == Metric::dot;
  levels_.rounding = 4 * static_cast<double>(width + 8) * DBL_EPSILON;
  levels_.factor = metric == Metric::l2 ? 0.5 : 1;
  levels_.offset =
      metric == Metric::cosine ? 4 * cosine_noise : underflow_slack + (levels_.is_dot ? levels_.centre_squares : 0);
  levels_.relative_slack = levels_.rounding / (metric == Metric::cosine ? least_plain_cosine_distance : 1);
}

}  // namespace bsp::kernels::search
