#include <fmt/format.h>

#include <mutex>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>
#include <bsp/io/matrix_writer.hpp>
#include <bsp/io/parallel.hpp>

#include "io/coverage.hpp"
#include "io/dense_file.hpp"
#include "io/matrix_target.hpp"

namespace bsp::io {

class MatrixWriter::State {
 public:
  State(const std::filesystem::path& path, MatrixSpec spec, WriteOptions options)
      : options_(std::move(options)),
        shape_(spec.shape),
        type_(spec.type),
        entry_bytes_(size_of(type_)),
        data_bytes_(dense_bytes(shape_, path, type_)),
        target_(path, spec, options_),
        coverage_(shape_) {
    if (format_for(path).lay_out == nullptr) scratch_ = File::scratch(options_.scratch_dir);
    file().require_room(data_bytes_);  // Before anything is sized by the shape.
    std::vector<std::byte> header;
    if (!scratch_) {
      layout_ = target_.lay_out();
      filled_.resize((data_bytes_ + piece_bytes - 1) / piece_bytes);
      header = layout_->header();
    }
    data_offset_ = header.size();
    file().write_at(0, header);
    dense_.emplace(file(), data_offset_ + data_bytes_, options_.threads, options_.direct && !scratch_ && !is_url(path));
  }

  [[nodiscard]] std::uint64_t data_offset() const { return data_offset_; }

  void require_fit(Block block, std::size_t value_count) const {
    if (const auto problem = find_block_error(block, value_count, shape_)) misuse(*problem);
  }

  void write(Block block, const ConstMatrixRef& values) {
    require_fit(block, values.rows * values.cols);
    if (values.rows != block.rows.size() && block.size() != 0) misuse("a block has another shape than its values");
    claim(block);
    if (block.size() == 0) return;
    spoil_on_failure([&] {
      if (!values.has_rows_of(type_) || values.stride != values.cols) return convert_and_store(block, values);
      const std::span bytes(static_cast<const std::byte*>(values.data), block.size() * entry_bytes_);
      const auto threads = static_cast<int>(std::min<std::size_t>(options_.threads, bytes.size() / piece_bytes));
      parallel_for(threads, {0, block.size()}, [&](Range entries) { store(block, entries, bytes); });
    });
  }

  void allow_rewriting() {
    const std::lock_guard lock(mutex_);
    latest_.emplace(shape_);
  }

  std::vector<Block> missing() const {
    const std::lock_guard lock(mutex_);
    return coverage_.missing();
  }

  Matrix read() const {
    require_complete();
    return Matrix(plain_storage(std::make_shared<MappedFile>(file()), data_offset_, {shape_, type_}));
  }

  void finish() {
    require_complete();
    if (std::exchange(finished_, true)) return;
    spoil_on_failure([&] {
      if (layout_) return file().write_at(data_offset_ + data_bytes_, layout_->footer());
      target_.encode(read().unchecked_entries());
    });
  }

  MatrixTarget& output() { return target_; }

 private:
  static constexpr std::size_t piece_bytes = DenseLayout::piece_bytes;
  /// A direct write waits for the disk, so small ones are slower than the page cache.
  static constexpr std::size_t least_direct_bytes = std::size_t{512} << 10;

  /// Where the entries go.
  const File& file() const { return scratch_ ? *scratch_ : target_.file().file(); }

  [[noreturn]] void misuse(const std::string& cause) const {
    throw std::logic_error(target_.name().string() + ": " + cause);
  }

  /// A step that fails leaves bytes that count as written and are not, so the file must never be completed.
  template <class Step>
  void spoil_on_failure(Step step) {
    try {
      step();
    } catch (...) {
      is_spoilt_ = true;
      throw;
    }
  }

  /// Converts `values` in parts that stay in cache, each of which is some whole rows or a part of one row.
  void convert_and_store(Block block, const ConstMatrixRef& values) {
    const std::size_t most_entries = 4 * piece_bytes / sizeof(double);
    const std::size_t part_rows = std::max<std::size_t>(1, most_entries / values.cols);
    const std::size_t across = (values.cols + most_entries - 1) / most_entries;
    std::vector<std::vector<std::byte>> buffers(static_cast<std::size_t>(std::max(options_.threads, 1)));
    share_tasks(
        options_.threads, (values.rows + part_rows - 1) / part_rows * across, [&](std::size_t task, int thread) {
          const std::size_t row = task / across * part_rows;
          const std::size_t col = task % across * most_entries;
          const ConstMatrixRef from =
              values.part(row, col, std::min(part_rows, values.rows - row), std::min(most_entries, values.cols - col));
          const Block part{{block.rows.begin + row, block.rows.begin + row + from.rows},
                           {block.cols.begin + col, block.cols.begin + col + from.cols}};
          if (const auto problem = find_misfit_value(part, from, type_)) throw InputError(target_.name(), *problem);
          std::vector<std::byte>& bytes = buffers[thread];
          bytes.resize(part.size() * entry_bytes_);
          convert(from, {bytes.data(), type_, from.rows, from.cols});
          store(part, {0, part.size()}, bytes);
        });
  }

  /// Writes some `entries` of `block`. `bytes` are those of the whole block, in the file's type and with no gaps.
  void store(Block block, Range entries, std::span<const std::byte> bytes) {
    const Range direct = block.cols.size() == shape_.cols ? store_directly(block, entries, bytes) : Range{};
    const auto store_runs = [&](Range some, bool is_on_disk) {
      for_each_run(block, some, [&](std::uint64_t offset, Range run) {
        const auto part = bytes.subspan(run.begin * entry_bytes_, run.size() * entry_bytes_);
        if (!is_on_disk) dense_->write(data_offset_ + offset, part);
        if (layout_) note_written(offset / piece_bytes, part);
      });
    };
    if (direct.empty()) return store_runs(entries, false);
    store_runs({entries.begin, direct.begin}, false);
    store_runs(direct, true);
    store_runs({direct.end, entries.end}, false);
  }

  /// Writes the aligned middle of `entries` past the page cache, if that is possible, and returns that middle.
  /// A piece that needs a checksum is never written so in part, because it would have to be read back from the disk.
  Range store_directly(Block block, Range entries, std::span<const std::byte> bytes) const {
    const bool by_pieces = layout_ && layout_->wants_pieces();
    const std::size_t unit = by_pieces ? piece_bytes : DenseFile::direct_alignment;
    const std::uint64_t block_offset = block.rows.begin * shape_.cols * entry_bytes_;
    const std::uint64_t start = block_offset + (by_pieces ? 0 : data_offset_);
    const std::uint64_t begin = (start + entries.begin * entry_bytes_ + unit - 1) / unit * unit;
    const std::uint64_t end = (start + entries.end * entry_bytes_) / unit * unit;
    if (end < begin + least_direct_bytes) return {};
    const auto middle = bytes.subspan(begin - start, end - begin);
    if (!dense_->write_direct(data_offset_ + block_offset + (begin - start), middle)) return {};
    return {(begin - start) / entry_bytes_, (end - start) / entry_bytes_};
  }

  void claim(Block block) {
    const std::lock_guard lock(mutex_);
    if (const auto overlap = (latest_ ? *latest_ : coverage_).add(block))
      misuse("written twice: " + describe(*overlap));
    if (!latest_) return;
    for (const Block replaced : coverage_.cover(block)) {
      for_each_run(replaced, {0, layout_ ? replaced.size() : 0}, [&](std::uint64_t offset, Range run) {
        filled_[offset / piece_bytes] -= static_cast<std::uint32_t>(run.size() * entry_bytes_);
      });
    }
  }

  void require_complete() const {
    if (is_spoilt_) misuse("an earlier write has failed, so the file cannot be completed");
    const std::vector<Block> gaps = missing();
    if (gaps.empty()) return;
    misuse(fmt::format("never written: {}{}", describe(gaps.front()),
                       gaps.size() > 1 ? fmt::format(", and {} more parts", gaps.size() - 1) : ""));
  }

  /// Cuts `entries` of a block into runs that are contiguous in the file, and calls `visit` with the offset of each.
  /// A run stays inside a piece, so that it is still in cache for its checksum and the disk starts on it at once.
  template <class Visit>
  void for_each_run(Block block, Range entries, Visit visit) const {
    const std::size_t width = block.cols.size() == shape_.cols ? block.size() : block.cols.size();
    const std::size_t first = block.rows.begin * shape_.cols + block.cols.begin;
    while (!entries.empty()) {
      const std::uint64_t offset = (first + entries.begin / width * shape_.cols + entries.begin % width) * entry_bytes_;
      const std::size_t count = std::min(
          {entries.size(), width - entries.begin % width, (piece_bytes - offset % piece_bytes) / entry_bytes_});
      visit(offset, Range{entries.begin, entries.begin + count});
      entries.begin += count;
    }
  }

  void note_written(std::size_t piece, std::span<const std::byte> part) {
    const std::size_t size = std::min(piece_bytes, data_bytes_ - piece * piece_bytes);
    {
      const std::lock_guard lock(mutex_);
      filled_[piece] += static_cast<std::uint32_t>(part.size());
      if (filled_[piece] < size) return;
    }
    const std::uint64_t offset = data_offset_ + piece * piece_bytes;
    if (layout_->wants_pieces()) {
      std::vector<std::byte> gathered(part.size() == size ? 0 : size);
      file().read_at(offset, gathered);
      layout_->note_piece(piece, gathered.empty() ? part : gathered);
    }
    target_.file().settled(offset, size);
  }

  WriteOptions options_;
  Shape shape_;
  ElementType type_;
  std::size_t entry_bytes_;
  std::uint64_t data_bytes_;
  std::uint64_t data_offset_ = 0;
  MatrixTarget target_;
  /// One of these two is set.
  std::unique_ptr<DenseLayout> layout_;
  std::optional<File> scratch_;
  std::optional<DenseFile> dense_;
  bool finished_ = false;
  std::atomic<bool> is_spoilt_ = false;

  mutable std::mutex mutex_;
  Coverage coverage_;
  /// What has been written since rewriting was last allowed.
  std::optional<Coverage> latest_;
  std::vector<std::uint32_t> filled_;
};

MatrixWriter::MatrixWriter(const std::filesystem::path& path, Shape shape, const WriteOptions& options)
    : MatrixWriter(path, MatrixSpec(shape, ElementType::f64), options) {}
MatrixWriter::MatrixWriter(const std::filesystem::path& path, MatrixSpec spec, const WriteOptions& options)
    : state_(std::make_unique<State>(path, spec, options)) {}
MatrixWriter::~MatrixWriter() = default;

void MatrixWriter::write(Block block, std::span<const double> values) {
  state_->require_fit(block, values.size());
  state_->write(block, {values.data(), block.rows.size(), block.cols.size()});
}

void MatrixWriter::write(Block block, const ConstMatrixRef& values) { state_->write(block, values); }
std::uint64_t MatrixWriter::data_offset() const { return state_->data_offset(); }
void MatrixWriter::allow_rewriting() { state_->allow_rewriting(); }
std::vector<Block> MatrixWriter::missing() const { return state_->missing(); }
Matrix MatrixWriter::read() const { return state_->read(); }
void MatrixWriter::finish() { state_->finish(); }

void MatrixWriter::sync() {
  finish();
  state_->output().sync();
}

void MatrixWriter::publish() {
  finish();
  state_->output().publish();
}

}  // namespace bsp::io
