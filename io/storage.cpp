#include "io/storage.hpp"

#include <fmt/format.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "io/workers.hpp"

namespace bsp::io {
namespace {

class TransposedStorage final : public MatrixStorage {
 public:
  explicit TransposedStorage(std::shared_ptr<const MatrixStorage> stored) : stored_(std::move(stored)) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return stored_->entries().transposed(); }
  [[nodiscard]] const std::filesystem::path& name() const override { return stored_->name(); }
  void check(Block block) const override { stored_->check({block.cols, block.rows}); }
  [[nodiscard]] bool is_loaded_on_demand() const override { return stored_->is_loaded_on_demand(); }
  [[nodiscard]] Lease fetch(Block block, Keep keep) const override {
    return stored_->fetch({block.cols, block.rows}, keep);
  }
  [[nodiscard]] std::optional<std::uint64_t> cache_limit() const override { return stored_->cache_limit(); }

 private:
  std::shared_ptr<const MatrixStorage> stored_;
};

class SourceInPlace final : public TypedSource {
 public:
  SourceInPlace(std::shared_ptr<const MatrixStorage> storage, Facts facts, bool is_one_dimensional)
      : storage_(std::move(storage)),
        entries_(storage_->entries()),
        facts_(std::move(facts)),
        is_one_dimensional_(is_one_dimensional),
        grid_(grid_of_tiles(shape(), {1, entries_.cols}, entries_.type)) {}

  [[nodiscard]] Shape shape() const override { return {entries_.rows, entries_.cols}; }
  [[nodiscard]] ElementType element_type() const override { return entries_.type; }
  [[nodiscard]] Facts facts() const override { return facts_; }
  [[nodiscard]] bool is_one_dimensional() const override { return is_one_dimensional_; }
  [[nodiscard]] std::shared_ptr<const MatrixStorage> in_place() const override { return storage_; }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    if (to.cols == 0 || to.rows == 0) return;
    const Lease lease = storage_->fetch({{0, to.rows}, {0, to.cols}}, Keep::until_decoded);
    parallel_for(options.threads, {0, to.rows}, [&](Range rows) {
      const Block block{rows, {0, to.cols}};
      storage_->check(block);
      convert(part_of(entries_, block), part_of(to, block));
    });
    if (const auto loss = find_loss(entries_, to.type))
      report_rounded_integer(options, storage_->name(), loss->describe());
  }

  [[nodiscard]] const ChunkGrid* chunks() const override { return &grid_; }
  [[nodiscard]] bool is_remote() const override { return storage_->is_loaded_on_demand(); }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& /*options*/) const override {
    const Lease lease = storage_->fetch(chunk, Keep::until_decoded);
    storage_->check(chunk);
    convert(part_of(entries_, chunk), to);
  }

 private:
  std::shared_ptr<const MatrixStorage> storage_;
  ConstMatrixRef entries_;
  Facts facts_;
  bool is_one_dimensional_;
  ChunkGrid grid_;
};

/// Cuts `size` at multiples of `tile`, into runs of `wanted` or a little less, but into no more than a million or so.
std::vector<std::size_t> cuts_between_tiles(std::size_t size, std::size_t tile, std::size_t wanted) {
  const std::size_t step = std::max({wanted / tile, (size >> 20) / tile, std::size_t{1}}) * tile;
  std::vector<std::size_t> cuts{0};
  while (cuts.back() < size) cuts.push_back(cuts.back() + std::min(step, size - cuts.back()));
  return cuts;
}

}  // namespace

Lease StorageInFile::fetch(Block block, Keep keep) const {
  if (!file_->is_remote()) return nullptr;
  const ConstMatrixRef part = part_of(entries_, block);
  const auto [lines, length] = part.by_columns ? Shape{part.cols, part.rows} : Shape{part.rows, part.cols};
  const auto first = static_cast<std::size_t>(static_cast<const std::byte*>(part.data) - file_->place().data());
  const std::size_t stride = part.stride * size_of(part.type);
  const std::size_t line_bytes = length * size_of(part.type);
  // A request costs as much as this many bytes, so shorter gaps are fetched too.
  constexpr std::size_t least_gap = std::size_t{128} << 10;
  if (stride < line_bytes + least_gap) return file_->fetch({first, first + (lines - 1) * stride + line_bytes}, keep);
  std::vector<Range> ranges(lines);
  for (std::size_t line = 0; line < lines; ++line)
    ranges[line] = {first + line * stride, first + line * stride + line_bytes};
  return file_->fetch(ranges, keep);
}

ChunkGrid grid_of_tiles(Shape shape, Shape tile, ElementType type) {
  if (shape.rows == 0 || shape.cols == 0) return {{0}, {0}};
  const std::size_t least_entries = (std::size_t{4} << 20) / size_of(type);
  const std::size_t most_entries = 8 * least_entries;
  // Whole rows are best, since they lie together in memory and most readers want them.
  std::vector<std::size_t> cols =
      cuts_between_tiles(shape.cols, tile.cols, most_entries / std::min(tile.rows, shape.rows));
  return {cuts_between_tiles(shape.rows, tile.rows, least_entries / cols[1]), std::move(cols)};
}

int threads_for(const MatrixSource& source, const ReadOptions& options) {
  return source.is_remote() ? std::max(options.threads, requests_at_once) : options.threads;
}

void ChunkedSource::decode_into(const MatrixRef& to, const ReadOptions& options) const {
  run_tasks(threads_for(*this, options), chunks()->count(), [&](std::size_t number) {
    const Block chunk = chunks()->block(number);
    if (to.type == element_type()) return decode_chunk(chunk, part_of(to, chunk), options);
    std::vector<std::byte> bytes(chunk.size() * size_of(element_type()));
    const MatrixRef stored(bytes.data(), element_type(), chunk.rows.size(), chunk.cols.size());
    decode_chunk(chunk, stored, options);
    if (const auto loss = find_loss(stored, to.type))
      report_rounded_integer(options, "a part of an input", fmt::format("the integer {} is rounded", loss->value));
    convert(stored, part_of(to, chunk));
  });
}

std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, const ConstMatrixRef& entries) {
  return std::make_shared<StorageInFile>(std::move(file), entries);
}

std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, std::size_t offset, MatrixSpec spec) {
  const ConstMatrixRef entries(file->place().data() + offset, spec.type, spec.shape.rows, spec.shape.cols);
  return plain_storage(std::move(file), entries);
}

std::shared_ptr<const MatrixStorage> window_storage(SharedFile file, const Window& window) {
  const auto [lines, length] = window.by_columns ? Shape{window.shape.cols, window.shape.rows} : window.shape;
  if (lines == 0 || length == 0) return plain_storage(std::move(file), 0, {window.shape, window.type});
  const std::size_t stride = window.stride == 0 ? length : window.stride;
  const std::size_t size = file->size();
  const std::size_t room = (size - std::min(size, window.offset)) / size_of(window.type);
  if (length > stride || length > room || lines - 1 > (room - length) / stride)
    throw InputError(file->path, "has rows that overlap, or that lie past the end of its file");
  ConstMatrixRef entries(file->place().data() + window.offset, window.type, lines, length, stride);
  entries.big_endian = window.big_endian;
  return plain_storage(std::move(file), window.by_columns ? entries.transposed() : entries);
}

std::shared_ptr<const MatrixStorage> transposed_storage(std::shared_ptr<const MatrixStorage> storage) {
  return std::make_shared<TransposedStorage>(std::move(storage));
}

std::unique_ptr<MatrixSource> source_in_place(std::shared_ptr<const MatrixStorage> storage, Facts facts,
                                              bool is_one_dimensional) {
  return std::make_unique<SourceInPlace>(std::move(storage), std::move(facts), is_one_dimensional);
}

void report_rounded_integer(const ReadOptions& options, const std::filesystem::path& file, const std::string& cause) {
  if (options.refuse_rounded_integers) throw InputError(file, cause);
  const std::string note = file.string() + ": " + cause;
  options.note ? options.note(note) : fmt::print(stderr, "bsp: note: {}\n", note);
}

void refuse_to_decode(const std::filesystem::path& file, Shape shape, const InputError& cause) {
  throw InputError(file, fmt::format("no room to decode {} x {} values (see --scratch-dir): {}", shape.rows, shape.cols,
                                     cause.what()));
}

}  // namespace bsp::io
