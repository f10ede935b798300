#include "io/on_demand.hpp"

#include <algorithm>

#include "io/format.hpp"
#include "io/shared_chunks.hpp"

namespace bsp::io {
namespace {

/// Returns the numbers of the runs between `cuts` that overlap `range`.
Range runs_over(const std::vector<std::size_t>& cuts, Range range) {
  return {static_cast<std::size_t>(std::ranges::upper_bound(cuts, range.begin) - cuts.begin()) - 1,
          static_cast<std::size_t>(std::ranges::lower_bound(cuts, range.end) - cuts.begin())};
}

class OnDemandStorage final : public MatrixStorage {
 public:
  OnDemandStorage(std::unique_ptr<MatrixSource> source, std::filesystem::path name, File file, ReadOptions options)
      : source_(std::move(source)),
        grid_(source_->chunks()),
        name_(std::move(name)),
        options_(std::move(options)),
        chunks_(std::move(file), dense_bytes(source_->shape(), name_, source_->element_type()), grid_->count()),
        entries_(chunks_.bytes().data(), source_->element_type(), source_->shape().rows, source_->shape().cols) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return entries_; }
  [[nodiscard]] const std::filesystem::path& name() const override { return name_; }
  [[nodiscard]] bool is_loaded_on_demand() const override { return true; }

  void fetch(Block block) const override {
    const Range rows = runs_over(grid_->row_cuts, block.rows);
    const Range cols = runs_over(grid_->col_cuts, block.cols);
    std::vector<Range> missing;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (std::size_t col = cols.begin; col < cols.end; ++col) {
        const std::size_t chunk = row * grid_->across() + col;
        if (!chunks_.has({chunk, chunk + 1})) missing.push_back({chunk, chunk + 1});
      }
    }
    if (missing.empty()) return;
    chunks_.complete(missing, threads_for(*source_, options_), [&](Range one) { decode(grid_->block(one.begin)); });
  }

 private:
  void decode(Block chunk) const {
    const auto offset_of = [&](std::size_t row, std::size_t col) {
      return (row * entries_.cols + col) * size_of(entries_.type);
    };
    try {
      chunks_.claim({offset_of(chunk.rows.begin, chunk.cols.begin), offset_of(chunk.rows.end - 1, chunk.cols.end)});
    } catch (const InputError& error) {
      refuse_to_decode(name_, source_->shape(), error);
    }
    source_->decode_chunk(chunk, part_of(entries_, chunk), options_);
  }

  std::unique_ptr<MatrixSource> source_;
  const ChunkGrid* grid_;
  std::filesystem::path name_;
  ReadOptions options_;
  SharedChunks chunks_;
  MatrixRef entries_;
};

class CheckedStorage final : public MatrixStorage {
 public:
  explicit CheckedStorage(std::shared_ptr<const MatrixStorage> stored) : stored_(std::move(stored)) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return stored_->entries(); }
  [[nodiscard]] const std::filesystem::path& name() const override { return stored_->name(); }
  [[nodiscard]] bool is_loaded_on_demand() const override { return true; }

  void fetch(Block block) const override {
    stored_->fetch(block);
    stored_->check(block);
  }

 private:
  std::shared_ptr<const MatrixStorage> stored_;
};

}  // namespace

std::shared_ptr<const MatrixStorage> checked_on_demand(std::shared_ptr<const MatrixStorage> storage) {
  return std::make_shared<CheckedStorage>(std::move(storage));
}

std::shared_ptr<const MatrixStorage> decoded_on_demand(std::unique_ptr<MatrixSource> source, std::filesystem::path name,
                                                       File file, ReadOptions options) {
  return std::make_shared<OnDemandStorage>(std::move(source), std::move(name), std::move(file), std::move(options));
}

}  // namespace bsp::io
