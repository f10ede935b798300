#include "io/derived.hpp"

#include <fmt/format.h>

#include <bsp/io/parallel.hpp>

namespace bsp::io {

namespace {

class Stacked final : public MatrixSource {
 public:
  Stacked(const std::vector<SharedFile>& parts, const ReadOptions& options) {
    for (const SharedFile& part : parts) {
      const Shape shape = sources_.emplace_back(open_matrix(part, options))->shape();
      if (sources_.size() > 1 && shape.cols != shape_.cols) {
        throw InputError(part->path, fmt::format("has {} columns, and {} has {}", shape.cols,
                                                 parts.front()->path.string(), shape_.cols));
      }
      shape_ = {shape_.rows + shape.rows, shape.cols};
      dense_bytes(shape_, part->path);
    }
  }

  [[nodiscard]] Shape shape() const override { return shape_; }

  [[nodiscard]] Facts facts() const override {
    return {sources_.front()->facts().front(), {"parts", fmt::to_string(sources_.size())}};
  }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    for (const auto& source : sources_) {
      const std::size_t size = source->shape().rows * shape_.cols;
      source->decode(values.first(size), options);
      values = values.subspan(size);
    }
  }

 private:
  std::vector<std::unique_ptr<MatrixSource>> sources_;
  Shape shape_;
};

class Transposed final : public MatrixSource {
 public:
  explicit Transposed(Matrix matrix) : matrix_(std::move(matrix)) {}

  [[nodiscard]] Shape shape() const override { return {matrix_.shape().cols, matrix_.shape().rows}; }
  [[nodiscard]] Facts facts() const override { return {}; }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    if (values.empty()) return;
    const std::size_t rows = shape().rows;
    const std::size_t cols = shape().cols;
    parallel_for(options.threads, {0, cols}, [&](Range part) { static_cast<void>(matrix_.rows(part)); });
    const double* stored = matrix_.unchecked_values().data();
    parallel_for(options.threads, {0, rows}, [&](Range part) {
      for_each_tile_row(part, cols, [&](std::size_t row, Range run) {
        for (std::size_t col = run.begin; col < run.end; ++col) values[row * cols + col] = stored[col * rows + row];
      });
    });
  }

 private:
  Matrix matrix_;
};

}  // namespace

std::unique_ptr<MatrixSource> stacked(const std::vector<SharedFile>& parts, const ReadOptions& options) {
  return std::make_unique<Stacked>(parts, options);
}

std::unique_ptr<MatrixSource> transposed(Matrix matrix) { return std::make_unique<Transposed>(std::move(matrix)); }

}  // namespace bsp::io
