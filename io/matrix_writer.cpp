#include <fmt/format.h>

#include <mutex>

#include <bsp/io/matrix_writer.hpp>
#include <bsp/io/parallel.hpp>

#include "io/atomic_file.hpp"
#include "io/coverage.hpp"
#include "io/format.hpp"

namespace bsp::io {

class MatrixWriter::State {
 public:
  State(const std::filesystem::path& path, Shape shape, WriteOptions options)
      : format_(&format_for(path)),
        options_(std::move(options)),
        shape_(shape),
        data_bytes_(dense_bytes(shape, path)),
        output_(path),
        coverage_(shape) {
    if (format_->lay_out == nullptr) scratch_ = File::scratch(options_.scratch_dir);
    // On tmpfs, write() holds a lock on the whole file and fallocate fills it on one core. Stores to a mapping cost
    // twice as much, but threads can share them.
    const bool mapped = options_.threads > 2 && file().is_in_memory();
    file().require_room(data_bytes_);  // Before anything is sized by the shape.
    std::vector<std::byte> header;
    if (!scratch_) {
      layout_ = format_->lay_out(shape);
      filled_.resize((data_bytes_ + piece_bytes - 1) / piece_bytes);
      header = layout_->header();
    }
    data_offset_ = header.size();
    file().resize(data_offset_ + data_bytes_, mapped ? File::Space::sparse : File::Space::claimed);
    file().write_at(0, header);
    if (mapped) mapping_ = Mapping(file(), Mapping::Access::write);
  }

  void write(Block block, std::span<const double> values) {
    claim(block, values.size());
    const auto threads = static_cast<int>(std::min<std::size_t>(options_.threads, values.size_bytes() / piece_bytes));
    parallel_for(threads, {0, values.size()}, [&](Range part) {
      for_each_run(block, part, [&](std::uint64_t offset, Range run) {
        const auto bytes = std::as_bytes(values.subspan(run.begin, run.size()));
        if (!mapping_.try_store(data_offset_ + offset, bytes)) file().write_at(data_offset_ + offset, bytes);
        if (layout_) note_written(offset / piece_bytes, bytes);
      });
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
    return Matrix(plain_storage(std::make_shared<MappedFile>(file()), data_offset_, shape_));
  }

  void finish() {
    require_complete();
    if (std::exchange(finished_, true)) return;
    if (layout_) return file().write_at(data_offset_ + data_bytes_, layout_->footer());
    Appender out(output_);
    format_->encode(shape_, read().values(), out, options_);
    out.flush();
  }

  AtomicFile& output() { return output_; }

 private:
  static constexpr std::size_t piece_bytes = DenseLayout::piece_bytes;

  /// Where the doubles go.
  const File& file() const { return scratch_ ? *scratch_ : output_.file(); }

  [[noreturn]] void misuse(const std::string& cause) const {
    throw std::logic_error(output_.file().name().string() + ": " + cause);
  }

  void claim(Block block, std::size_t value_count) {
    if (const auto problem = misfit(block, value_count, shape_)) misuse(*problem);
    const std::lock_guard lock(mutex_);
    if (const auto overlap = (latest_ ? *latest_ : coverage_).add(block))
      misuse("written twice: " + describe(*overlap));
    if (!latest_) return;
    for (const Block replaced : coverage_.cover(block)) {
      for_each_run(replaced, {0, layout_ ? replaced.size() : 0}, [&](std::uint64_t offset, Range run) {
        filled_[offset / piece_bytes] -= static_cast<std::uint32_t>(run.size() * sizeof(double));
      });
    }
  }

  void require_complete() const {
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
      const std::uint64_t offset =
          (first + entries.begin / width * shape_.cols + entries.begin % width) * sizeof(double);
      const std::size_t count = std::min(
          {entries.size(), width - entries.begin % width, (piece_bytes - offset % piece_bytes) / sizeof(double)});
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
    output_.settled(offset, size);
  }

  const Format* format_;
  WriteOptions options_;
  Shape shape_;
  std::uint64_t data_bytes_;
  std::uint64_t data_offset_ = 0;
  AtomicFile output_;
  /// One of these two is set.
  std::unique_ptr<DenseLayout> layout_;
  std::optional<File> scratch_;
  Mapping mapping_;
  bool finished_ = false;

  mutable std::mutex mutex_;
  Coverage coverage_;
  /// What has been written since rewriting was last allowed.
  std::optional<Coverage> latest_;
  std::vector<std::uint32_t> filled_;
};

MatrixWriter::MatrixWriter(const std::filesystem::path& path, Shape shape, const WriteOptions& options)
    : state_(std::make_unique<State>(path, shape, options)) {}
MatrixWriter::~MatrixWriter() = default;

void MatrixWriter::write(Block block, std::span<const double> values) { state_->write(block, values); }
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
