#include "linalg/rows.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "linalg/vectorised.hpp"

namespace bsp::linalg {
namespace {

/// A checkpoint can be taken between two steps, so a step should take well under a minute.
constexpr std::size_t most_step_entries = std::size_t{1} << 24;
/// Even a small pass has this many, so that its progress shows.
constexpr std::size_t least_steps = 8;

template <class T>
[[gnu::always_inline]] inline void subtract_from_rows(const ConstMatrixRef& rows, std::span<const double> shift,
                                                      double* out) {
  for (std::size_t row = 0; row < rows.rows; ++row, out += shift.size()) {
    const T* const values = static_cast<const T*>(rows.data) + row * rows.stride;
    // The processor's own prefetching stops at the end of each page, which is every few rows.
    const std::size_t rows_ahead = 8192 / (shift.size() * sizeof(T)) + 1;
    for (std::size_t col = 0; col < shift.size() && row + rows_ahead < rows.rows; col += 64 / sizeof(T))
      __builtin_prefetch(values + rows_ahead * rows.stride + col);
#pragma omp simd
    for (std::size_t col = 0; col < shift.size(); ++col) out[col] = values[col] - shift[col];
  }
}

/// `rows` hold floats or doubles, and may be `out` itself.
FOR_EACH_INSTRUCTION_SET void subtract_shift(const ConstMatrixRef& rows, std::span<const double> shift, double* out) {
  rows.type == ElementType::f32 ? subtract_from_rows<float>(rows, shift, out)
                                : subtract_from_rows<double>(rows, shift, out);
}

}  // namespace

void require_usable(const io::Matrix& matrix, Range rows, Metric metric) {
  try {
    kernels::require_searchable(rows_of(matrix, rows), metric, true);
  } catch (const kernels::UnusableRow& error) {
    refuse_first_unusable(matrix, metric, error);
  }
}

void refuse_first_unusable(const io::Matrix& matrix, Metric metric, const kernels::UnusableRow& found) {
  try {
    for_each_run({0, matrix.shape().rows}, most_step_entries / matrix.shape().cols,
                 [&](Range rows) { kernels::require_searchable(rows_of(matrix, rows), metric, true); });
  } catch (const kernels::UnusableRow& first) {
    throw InputError(matrix.name(), first.what());
  }
  throw InputError(matrix.name(), found.what());
}

void require_values(Shape shape, std::string_view name) {
  if (shape.rows == 0 || shape.cols == 0) throw InputError(fmt::format("{} holds no values", name));
}

void require_memory(double bytes, std::uint64_t memory, std::string_view what) {
  if (bytes <= static_cast<double>(memory)) return;
  throw InputError(fmt::format("{} would take {:.0f} MiB in each peer, which has {} MiB for it; raise --memory", what,
                               std::ceil(bytes / 0x1p20), memory >> 20));
}

Dense copy_rows(const io::Matrix& matrix, Range rows, Metric metric) {
  require_usable(matrix, rows, metric);
  Dense copy(rows.size(), matrix.shape().cols);
  convert(rows_of(matrix, rows).values, copy.ref());
  return copy;
}

void set_to_direction(std::span<const double> row, std::span<double> out) {
  const double length = std::sqrt(kernels::squared_distance(row, std::vector<double>(row.size())));
  if (length > 0) std::ranges::transform(row, out.begin(), [&](double value) { return value / length; });
}

void load_shifted(const io::Matrix& matrix, Range rows, std::span<const double> shift, int threads, Dense& out) {
  out.rows = rows.size();
  out.cols = shift.size();
  out.values.resize(out.rows * out.cols);
  const BorrowedRows stored = rows_of(matrix, rows);
  io::parallel_for(threads, {0, out.rows}, [&](Range some) {
    ConstMatrixRef from = stored.values.part(some.begin, 0, some.size(), out.cols);
    const MatrixRef to = out.ref().part(some.begin, 0, some.size(), out.cols);
    if (!from.has_rows_of(ElementType::f32) && !from.has_rows_of(ElementType::f64)) {
      convert(from, to);
      from = to;
    }
    subtract_shift(from, shift, static_cast<double*>(to.data));
  });
}

ColumnSample::ColumnSample(Context& context, const io::Matrix& matrix)
    : middles(matrix.shape().cols), spreads(middles.size()) {
  const std::size_t rows = matrix.shape().rows;
  const std::size_t cols = matrix.shape().cols;
  const std::size_t count = std::min(rows, std::clamp<std::size_t>((std::size_t{1} << 18) / cols, 3, 127));
  const bool is_shared_out = context.group.host_count() > 1;
  const Range mine = is_shared_out ? context.group.part(rows) : Range{0, rows};
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t row = (2 * index + 1) * rows / (2 * count);
    if (row >= mine.begin && row < mine.end) chosen.push_back(row);
  }
  std::vector<double> sample(chosen.size() * cols);
  // From a store each row takes a request, so several are asked for at once. But each may hold a whole chunk, and
  // what is held stays in a cache even past its bound.
  const int at_once = matrix.is_loaded_on_demand() && !matrix.exceeds_its_cache() ? 8 : 1;
  io::parallel_for(at_once, {0, chosen.size()}, [&](Range some) {
    for (std::size_t index = some.begin; index < some.end; ++index)
      std::ranges::copy(copy_rows(matrix, {chosen[index], chosen[index] + 1}).values, &sample[index * cols]);
  });
  if (is_shared_out) {
    for (const auto& theirs : context.group.all_gather(std::exchange(sample, {})))
      sample.insert(sample.end(), theirs.begin(), theirs.end());
  }
  Dense columns(cols, count);
  convert(ConstMatrixRef(sample.data(), count, cols).transposed(), columns.ref());
  for (std::size_t col = 0; col < cols; ++col) {
    const std::span column = columns.row(col);
    std::ranges::sort(column);
    middles[col] = column[count / 2];
    spreads[col] = std::max(column.back() - middles[col], middles[col] - column.front());
  }
}

std::vector<double> random_weights(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> weights(count);
  for (double& weight : weights) {
    const std::uint64_t bits = random();
    weight = (bits % 2 == 0 ? 1 : -1) * (0.5 + 0x1p-54 * static_cast<double>(bits >> 11));
  }
  return weights;
}

PassSteps::PassSteps(const Context& context, Shape shape, std::size_t unit)
    : rows_(shape.rows),
      unit_(unit),
      my_units_(context.group.part(parts_of(shape.rows, unit))),
      count_(std::max(least_steps, shape.rows * shape.cols / context.group.count() / most_step_entries)) {}

Range PassSteps::rows(std::size_t step, std::size_t parts, std::size_t part) const {
  const Range of_step = io::split(my_units_.size(), count_, step);
  const Range of_part = io::split(of_step.size(), parts, part);
  const std::size_t first = my_units_.begin + of_step.begin;
  return {std::min(rows_, (first + of_part.begin) * unit_), std::min(rows_, (first + of_part.end) * unit_)};
}

std::size_t product_block_rows(const Context& context, std::size_t width) {
  const std::size_t wanted = context.has_gpu() ? (std::size_t{1} << 24) / width : (std::size_t{1} << 15) / width;
  // The device packs a copy of the block, so the block itself takes only a sixteenth of the memory.
  return std::min(std::max<std::size_t>(wanted, 256 * std::min(context.threads, 2)),
                  context.memory / 16 / sizeof(double) / width + 1);
}

}  // namespace bsp::linalg
