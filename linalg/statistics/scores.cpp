#include "linalg/statistics/scores.hpp"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "linalg/loops.hpp"

namespace bsp::linalg {

ScorePass::ScorePass(Context& context, const io::Matrix& x, const PcaResult& result, BlockSink* sink)
    : context_(context),
      x_(x),
      result_(result),
      sink_(sink),
      columns_(result.components.cols, result.components.rows),
      weights_(random_weights(columns_.cols, 0)),
      combined_(columns_.rows) {
  convert(result.components.ref().transposed(), columns_.ref());
  for (std::size_t index = 0; index < weights_.size(); ++index)
    add_multiple(result.components.row(index), combined_, weights_[index]);
}

void ScorePass::project(Range rows, Dense& sums) {
  const std::size_t count = columns_.cols;
  const std::size_t block_rows = product_block_rows(context_, columns_.rows);
  const std::size_t written_bytes = std::min<std::size_t>(context_.memory / 16, std::size_t{8} << 20);
  std::vector<double> unwritten;
  for_each_run(rows, std::max(block_rows, written_bytes / sizeof(double) / count), [&](Range run) {
    const ResultBlock written = sink_ != nullptr ? sink_->allocate({run, {0, count}}, ElementType::f64) : ResultBlock{};
    if (sink_ == nullptr) unwritten.resize(run.size() * count);
    const MatrixRef scores = sink_ != nullptr ? written.values() : MatrixRef(unwritten.data(), run.size(), count);
    for_each_run(run, block_rows, [&](Range block) {
      project_block(block, scores.part(block.begin - run.begin, 0, block.size(), count), sums);
    });
    if (sink_ != nullptr) sink_->write(written);
  });
}

void ScorePass::project_block(Range rows, const MatrixRef& scores, Dense& sums) {
  load_shifted(x_, rows, result_.mean, context_.threads, block_);
  context_.device->gemm({.a = block_.ref(), .b = columns_.ref(), .c = scores});
  if (context_.verify == Verify::off) return;
  const auto scores_of = [&](std::size_t row) {
    return std::span(static_cast<const double*>(scores.address(row, 0)), scores.cols);
  };
  const double rounding = 4 * static_cast<double>((block_.cols + scores.cols) * scores.cols) * DBL_EPSILON;
  io::parallel_for(context_.threads, {0, rows.size()}, [&](Range some) {
    for (std::size_t row = some.begin; row < some.end; ++row) {
      const double expected = dot_product(block_.row(row), combined_);
      const double gap = std::abs(dot_product(scores_of(row), weights_) - expected);
      // The bound is a multiple of the row's length. That is at least |expected| over the number of components, which
      // nearly always settles the matter without another loop.
      if (gap <= rounding * std::abs(expected) / static_cast<double>(scores.cols)) continue;
      if (gap <= rounding * length_of(block_.row(row)) + 1e-300) continue;
      throw WrongResult(
          fmt::format("the scores of row {} are wrong: weighted, they are off by {:.2e}", rows.begin + row, gap));
    }
  });
  Dense block_sums(2, scores.cols);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::span values = scores_of(row);
    for (std::size_t col = 0; col < scores.cols; ++col) {
      block_sums(0, col) += values[col];
      block_sums(1, col) += values[col] * values[col];
    }
  }
  add_multiple(block_sums.values, sums.values, 1);
}

void ScorePass::check_components(Dense& sums, const std::vector<double>& errors) const {
  if (context_.verify == Verify::off) return;
  context_.group.all_reduce(std::span(sums.values), Sum{});
  const auto rows = static_cast<double>(x_.shape().rows);
  const double mean_error = 4 * DBL_EPSILON * length_of(result_.mean);
  for (std::size_t index = 0; index < weights_.size(); ++index) {
    const auto reject = [&](const std::string& cause) {
      throw WrongResult(fmt::format("component {} is wrong: {}", index, cause));
    };
    const double error = errors[index];
    const double along = dot_product(result_.components.row(index), combined_);
    if (!(std::abs(along - weights_[index]) <= 1e-9 * static_cast<double>(weights_.size())))
      reject("it is not of length 1 and orthogonal to the others");
    const double mean = sums(0, index) / rows;
    if (!(std::abs(mean) <= mean_error + std::sqrt(error))) reject(fmt::format("its scores have the mean {}", mean));
    const double variance = (sums(1, index) - mean * sums(0, index)) / (rows - 1);
    if (!(std::abs(variance - result_.variances[index]) <= error + 1e-9 * mean * mean))
      reject(fmt::format("its scores have the variance {}, and not {}", variance, result_.variances[index]));
  }
}

}  // namespace bsp::linalg
