#include "kernels/search/loaded_rows.hpp"

#include <fmt/format.h>

#include <bsp/core/convert.hpp>

#include "kernels/search/key.hpp"

namespace bsp::kernels {
namespace search {
namespace {

/// The square of a shorter length has lost digits to underflow.
constexpr double least_length = 1e-145;

/// Calls `visit` with a row as a pointer to its own type.
template <class Visit>
double with_typed_row(const LoadedRows& rows, std::size_t number, Visit visit) {
  return rows.holds_doubles() ? visit(static_cast<const double*>(rows.row(number)))
                              : visit(static_cast<const float*>(rows.row(number)));
}

}  // namespace

const RowRoutines& row_routines([[maybe_unused]] CpuKernel wanted) {
#ifdef __x86_64__
  if (wanted != CpuKernel::openblas && runs_here(CpuKernel::avx2)) return avx2_rows;
#endif
  return portable_rows;
}

std::size_t LoadedRows::bytes_for(const ConstMatrixRef& values) {
  const ElementType type = loaded_type(values.type);
  return sizeof(double) + (values.has_rows_of(type) ? 0 : values.cols * size_of(type));
}

void LoadedRows::load(const NumberedRows& all, std::size_t first, std::size_t count, bool are_known) {
  const std::size_t width = all.values.cols;
  const ElementType type = loaded_type(all.values.type);
  first_ = first;
  values_ = all.values.part(first - all.first, 0, count, width);
  if (!values_.has_rows_of(type)) {
    converted_.resize(count * width * size_of(type));
    const MatrixRef copy(converted_.data(), type, count, width);
    convert(values_, copy);
    values_ = copy;
  }
  row_bytes_ = values_.stride * size_of(type);
  lengths_.resize(count, 1);
  if (are_known && metric_ != Metric::cosine) return;
  for (std::size_t number = first; number < end(); ++number) {
    const double squared_length = routines_->squares[holds_doubles()](row(number), width);
    require_usable(number, squared_length);
    if (metric_ == Metric::cosine) lengths_[number - first] = std::sqrt(squared_length);
  }
}

void LoadedRows::require_usable(std::size_t number, double squared_length) const {
  if (metric_ == Metric::cosine && squared_length < least_length * least_length) {
    throw UnusableRow(fmt::format("row {} is zero, or too near it, so it has no direction for the cosine", number),
                      are_queries_);
  }
  if (squared_length < largest_searchable * largest_searchable) return;
  for (std::size_t col = 0; col < values_.cols; ++col) {
    const double value = with_typed_row(*this, number, [&](const auto* entries) -> double { return entries[col]; });
    if (std::abs(value) <= largest_searchable) continue;
    const char* advice = std::isfinite(value) ? ", so squared distances would overflow; scale the points down" : "";
    throw UnusableRow(fmt::format("row {} holds {} in column {}{}", number, value, col, advice), are_queries_);
  }
}

double LoadedRows::key(std::size_t number, const LoadedRows& others, std::size_t other) const {
  const auto& sums = metric_ == Metric::l2 ? routines_->squared_distance : routines_->product;
  const double sum = sums[holds_doubles()][others.holds_doubles()](row(number), others.row(other), values_.cols);
  if (metric_ != Metric::cosine) return metric_ == Metric::l2 ? sum : 0 - sum;
  return with_typed_row(*this, number, [&](const auto* left) {
    return with_typed_row(others, other, [&](const auto* right) {
      return cosine_key(left, right, values_.cols, sum, length(number), others.length(other));
    });
  });
}

}  // namespace search

double squared_distance(std::span<const double> left, std::span<const double> right) {
  if (left.size() != right.size()) throw std::invalid_argument("two rows differ in length");
  static const search::RowRoutines::PairSum routine = search::row_routines().squared_distance[1][1];
  return routine(left.data(), right.data(), left.size());
}

void require_searchable(const NumberedRows& rows, Metric metric, bool are_queries) {
  search::LoadedRows loaded(search::row_routines(), metric, are_queries);
  const std::size_t step = (std::size_t{1} << 15) / (rows.values.cols + 1) + 1;
  for (std::size_t done = 0; done < rows.values.rows; done += step)
    loaded.load(rows, rows.first + done, std::min(step, rows.values.rows - done));
}

}  // namespace bsp::kernels
