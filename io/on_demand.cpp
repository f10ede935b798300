#include "io/on_demand.hpp"

#include <algorithm>

#include "io/format.hpp"
#include "io/shared_chunks.hpp"
#include "io/workers.hpp"

namespace bsp::io {
namespace {

/// Returns the numbers of the runs between `cuts` that overlap `range`.
Range runs_over(const std::vector<std::size_t>& cuts, Range range) {
  return {static_cast<std::size_t>(std::ranges::upper_bound(cuts, range.begin) - cuts.begin()) - 1,
          static_cast<std::size_t>(std::ranges::lower_bound(cuts, range.end) - cuts.begin())};
}

/// A disk can free only whole blocks, so there the short rows of chunks side by side must come and go together.
ChunkGrid grid_for(const MatrixSource& source, const File& file) {
  constexpr std::size_t least_row_bytes = std::size_t{64} << 10;
  ChunkGrid grid = *source.chunks();
  if (!file.is_anonymous_memory() && grid.col_cuts.at(1) * size_of(source.element_type()) < least_row_bytes)
    grid.col_cuts = {0, source.shape().cols};
  return grid;
}

class OnDemandStorage final : public MatrixStorage {
 public:
  OnDemandStorage(std::unique_ptr<MatrixSource> source, std::filesystem::path name, File file, ReadOptions options)
      : source_(std::move(source)),
        grid_(grid_for(*source_, file)),
        name_(std::move(name)),
        options_(std::move(options)),
        chunks_(
            std::move(file), dense_bytes(source_->shape(), name_, source_->element_type()), grid_.count(),
            [this](std::size_t chunk) { return places_of(grid_.block(chunk)); }, options_.cache_bytes),
        entries_(chunks_.bytes().data(), source_->element_type(), source_->shape().rows, source_->shape().cols) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return entries_; }
  [[nodiscard]] const std::filesystem::path& name() const override { return name_; }
  [[nodiscard]] bool is_loaded_on_demand() const override { return true; }

  [[nodiscard]] std::optional<std::uint64_t> cache_limit() const override { return chunks_.limit(); }

  [[nodiscard]] Lease fetch(Block block, Keep keep) const override {
    const Range rows = runs_over(grid_.row_cuts, block.rows);
    const Range cols = runs_over(grid_.col_cuts, block.cols);
    std::vector<Range> wanted;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (std::size_t col = cols.begin; col < cols.end; ++col)
        wanted.push_back({row * grid_.across() + col, row * grid_.across() + col + 1});
    }
    Lease lease = chunks_.hold(wanted, keep == Keep::for_good ? keep : Keep::while_held);
    if (!std::ranges::all_of(wanted, [&](Range one) { return chunks_.has(one); }))
      chunks_.complete(wanted, threads_for(*source_, options_), [&](Range one) { decode(grid_.block(one.begin)); });
    return lease;
  }

 private:
  [[nodiscard]] std::size_t offset_of(std::size_t row, std::size_t col) const {
    return (row * entries_.cols + col) * size_of(entries_.type);
  }

  [[nodiscard]] std::vector<Range> places_of(Block chunk) const {
    if (chunk.cols.size() == entries_.cols) return {{offset_of(chunk.rows.begin, 0), offset_of(chunk.rows.end, 0)}};
    std::vector<Range> places;
    for (std::size_t row = chunk.rows.begin; row < chunk.rows.end; ++row)
      places.push_back({offset_of(row, chunk.cols.begin), offset_of(row, chunk.cols.end)});
    return places;
  }

  void decode(Block chunk) const {
    try {
      chunks_.claim({offset_of(chunk.rows.begin, chunk.cols.begin), offset_of(chunk.rows.end - 1, chunk.cols.end)});
    } catch (const InputError& error) {
      refuse_to_decode(name_, source_->shape(), error);
    }
    const std::vector<std::size_t>& cuts = source_->chunks()->col_cuts;
    const Range across = runs_over(cuts, chunk.cols);
    run_tasks(options_.threads, across.size(), [&](std::size_t task) {
      const Block part{chunk.rows, {cuts[across.begin + task], cuts[across.begin + task + 1]}};
      source_->decode_chunk(part, part_of(entries_, part), options_);
    });
  }

  std::unique_ptr<MatrixSource> source_;
  ChunkGrid grid_;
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

  [[nodiscard]] Lease fetch(Block block, Keep keep) const override {
    Lease lease = stored_->fetch(block, keep);
    stored_->check(block);
    return lease;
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
