#include <fmt/format.h>

#include <cmath>

#include <bsp/linalg/gram.hpp>

#include "linalg/statistics/moments.hpp"

namespace bsp::linalg {
namespace {

/// Returns how many rows of the result one pass computes.
std::size_t gram_band_rows(Shape x, GramKind kind, std::uint64_t memory) {
  require_values(x, "the input");
  if (kind != GramKind::gram && x.rows < 2) throw InputError("a covariance or a correlation needs at least two rows");
  // Beside one row of the result, there are the sums of the columns, the shift, the weights and a sample.
  require_memory(16 * sizeof(double) * static_cast<double>(x.cols), memory, "one row of the result");
  return parts_of(x.cols, parts_of(x.cols, memory / 2 / sizeof(double) / x.cols));
}

}  // namespace

Gram::Gram(Context& context, const io::Matrix& x, GramKind kind, BlockSink& result)
    : context_(&context),
      shape_(x.shape()),
      kind_(kind),
      result_(&result),
      band_rows_(gram_band_rows(shape_, kind, context.memory)),
      moments_(std::make_unique<Moments>(context, x, kind != GramKind::gram)) {
  moments_->begin({0, band_rows_});
}

Gram::~Gram() = default;
void Gram::save(Writer& out) const { moments_->save(out); }
void Gram::restore(Reader& in) { moments_->restore(in); }

bool Gram::step() {
  const bool goes_on = moments_->step();
  const Range band = moments_->band();
  const double columns_done =
      static_cast<double>(band.begin) + moments_->fraction_done() * static_cast<double>(band.size());
  context_->progress(static_cast<std::uint64_t>(1000 * columns_done), 1000 * shape_.cols);
  if (goes_on) return true;
  write_band();
  if (band.end == shape_.cols) return false;
  moments_->begin({band.end, std::min(shape_.cols, band.end + band_rows_)});
  return true;
}

void Gram::write_band() {
  if (kind_ == GramKind::correlation) moments_->require_measurable_columns();
  std::vector<double> lengths(shape_.cols);
  for (std::size_t col = 0; col < shape_.cols; ++col) lengths[col] = std::sqrt(moments_->squares(col));
  const auto entry = [&](std::size_t row, std::size_t col) {
    const double product = moments_->product(row, col);
    if (kind_ != GramKind::correlation)
      return product / static_cast<double>(kind_ == GramKind::gram ? 1 : shape_.rows - 1);
    if (lengths[row] == 0 || lengths[col] == 0) return std::nan("");
    return row == col ? 1 : std::clamp(product / (lengths[row] * lengths[col]), -1.0, 1.0);
  };
  const Range band = moments_->band();
  const Range part = context_->group.part(band.size());
  const std::size_t block_bytes = std::min<std::size_t>(context_->memory / 16, std::size_t{8} << 20);
  for_each_run({band.begin + part.begin, band.begin + part.end}, block_bytes / sizeof(double) / shape_.cols,
               [&](Range rows) {
                 const ResultBlock block = result_->allocate({rows, {0, shape_.cols}}, ElementType::f64);
                 auto* out = static_cast<double*>(block.values().data);
                 for (std::size_t row = rows.begin; row < rows.end; ++row) {
                   for (std::size_t col = 0; col < shape_.cols; ++col) *out++ = entry(row, col);
                 }
                 result_->write(block);
               });
}

std::vector<double> Gram::diagonal() const {
  std::vector<double> values(shape_.cols);
  for (std::size_t col = 0; col < shape_.cols; ++col)
    values[col] = moments_->squares(col) / static_cast<double>(kind_ == GramKind::gram ? 1 : shape_.rows - 1);
  return values;
}

Estimate estimate_gram(Shape x, GramKind kind, const Resources& resources) {
  const std::size_t band_rows = gram_band_rows(x, kind, resources.memory);
  const std::size_t bands = parts_of(x.cols, band_rows);
  const double half = static_cast<double>(parts_of(x.rows, resources.members) * x.cols) * static_cast<double>(x.cols);
  return {bands == 1
              ? "half of a product in doubles, in which the peers divide the rows"
              : fmt::format("a product in doubles, in {} bands because the result does not fit in memory", bands),
          static_cast<double>(bands), bands == 1 ? half : 2 * half, (band_rows + 1024) * x.cols * sizeof(double)};
}

}  // namespace bsp::linalg
