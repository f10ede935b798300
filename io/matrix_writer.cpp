#include <fmt/format.h>

#include <mutex>

#include <bsp/io/matrix_writer.hpp>
#include <bsp/io/parallel.hpp>

#include "io/atomic_file.hpp"
#include "io/coverage.hpp"
#include "io/matrix_format.hpp"

namespace bsp::io {

class MatrixWriter::State {
 public:
  State(const std::filesystem::path& path, Shape shape, int threads)
      : format_(&matrix_format_for(path)),
        threads_(threads),
        shape_(shape),
        data_bytes_(dense_bytes(shape, path)),
        output_(path),
        coverage_(shape) {
    // On tmpfs, write() holds a lock on the whole file and fallocate fills it on one core. Stores to a mapping cost
    // twice as much, but threads can share them.
    const bool mapped = threads > 2 && file().is_in_memory();
    file().require_room(data_bytes_);  // Before anything is sized by the shape.
    layout_ = format_->lay_out(shape);
    filled_.resize((data_bytes_ + piece_bytes - 1) / piece_bytes);
    const std::vector<std::byte> header = layout_->header();
    data_offset_ = header.size();
    file().resize(data_offset_ + data_bytes_, mapped ? File::Space::sparse : File::Space::claimed);
    file().write_at(0, header);
    if (mapped) mapping_ = Mapping(file(), Mapping::Access::write);
  }

  void write(Block block, std::span<const double> values) {
    claim(block, values.size());
    if (block.size() == 0) return;
    const std::size_t run = block.cols.size() == shape_.cols ? values.size() : block.cols.size();
    const std::size_t first = block.rows.begin * shape_.cols + block.cols.begin;
    const auto threads = static_cast<int>(std::min<std::size_t>(threads_, values.size_bytes() / piece_bytes));
    parallel_for(threads, {0, values.size()}, [&](Range part) {
      while (!part.empty()) {
        const std::size_t count = std::min(part.size(), run - part.begin % run);
        const std::size_t entry = first + part.begin / run * shape_.cols + part.begin % run;
        write_run(entry * sizeof(double), std::as_bytes(values.subspan(part.begin, count)));
        part.begin += count;
      }
    });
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
    if (!std::exchange(finished_, true)) file().write_at(data_offset_ + data_bytes_, layout_->footer());
  }

  AtomicFile& output() { return output_; }

 private:
  static constexpr std::size_t piece_bytes = DenseLayout::piece_bytes;

  const File& file() const { return output_.file(); }

  [[noreturn]] void misuse(const std::string& cause) const {
    throw std::logic_error(file().name().string() + ": " + cause);
  }

  void claim(Block block, std::size_t value_count) {
    if (const auto problem = misfit(block, value_count, shape_)) misuse(*problem);
    const std::lock_guard lock(mutex_);
    if (const auto overlap = coverage_.add(block)) misuse("written twice: " + describe(*overlap));
  }

  void require_complete() const {
    const std::vector<Block> gaps = missing();
    if (gaps.empty()) return;
    misuse(fmt::format("never written: {}{}", describe(gaps.front()),
                       gaps.size() > 1 ? fmt::format(", and {} more parts", gaps.size() - 1) : ""));
  }

  /// Goes piece by piece, so that each is still in cache for its checksum and the disk starts on it at once.
  void write_run(std::uint64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto part = bytes.first(std::min(bytes.size(), piece_bytes - offset % piece_bytes));
      if (!mapping_.try_store(data_offset_ + offset, part)) file().write_at(data_offset_ + offset, part);
      note_written(offset / piece_bytes, part);
      offset += part.size();
      bytes = bytes.subspan(part.size());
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

  const MatrixFormat* format_;
  int threads_;
  Shape shape_;
  std::uint64_t data_bytes_;
  std::uint64_t data_offset_ = 0;
  AtomicFile output_;
  std::unique_ptr<DenseLayout> layout_;
  Mapping mapping_;
  bool finished_ = false;

  mutable std::mutex mutex_;
  Coverage coverage_;
  std::vector<std::uint32_t> filled_;
};

MatrixWriter::MatrixWriter(const std::filesystem::path& path, Shape shape, int threads)
    : state_(std::make_unique<State>(path, shape, threads)) {}
MatrixWriter::~MatrixWriter() = default;

void MatrixWriter::write(Block block, std::span<const double> values) { state_->write(block, values); }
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
