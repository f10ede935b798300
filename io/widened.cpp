#include "io/widened.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>

namespace bsp::io {
namespace {

constexpr std::size_t chunk_entries = std::size_t{1} << 19;

/// Holds a lock on one byte of a file against other processes.
class ByteLock {
 public:
  ByteLock(const File& file, std::size_t offset) : file_(&file), offset_(offset) { set(F_WRLCK); }
  ByteLock(const ByteLock&) = delete;
  ByteLock& operator=(const ByteLock&) = delete;
  ~ByteLock() { set(F_UNLCK); }

 private:
  /// On a file system without locks, two processes may convert one chunk. Both then write the same bytes.
  void set(short type) const {
    struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(offset_), .l_len = 1};
    while (::fcntl(file_->fd(), F_OFD_SETLKW, &range) != 0 && errno == EINTR) {
    }
  }

  const File* file_;
  std::size_t offset_;
};

}  // namespace

Widened::Widened(std::shared_ptr<const MatrixStorage> storage, ReadOptions options, std::function<File()> open_file)
    : storage_(std::move(storage)),
      entries_(storage_->entries()),
      options_(std::move(options)),
      open_file_(std::move(open_file)),
      chunk_rows_(std::max<std::size_t>(1, chunk_entries / std::max<std::size_t>(1, entries_.cols))),
      value_bytes_(entries_.rows * entries_.cols * sizeof(double)) {}

const double* Widened::doubles(Range rows) {
  if (value_bytes_ == 0) return nullptr;
  if (!is_mapped_) map_file();
  Range chunks{rows.begin / chunk_rows_, (rows.end + chunk_rows_ - 1) / chunk_rows_};
  while (!chunks.empty() && mark(chunks.begin) != 0) ++chunks.begin;
  if (!chunks.empty()) {
    share_tasks(options_.threads, chunks.size(), [&](std::size_t task, int) { convert_chunk(chunks.begin + task); });
  }
  return reinterpret_cast<const double*>(mapping_.bytes().data());
}

void Widened::convert_block(Block block, const MatrixRef& to) {
  const ConstMatrixRef from = part_of(entries_, block);
  if (auto loss = find_loss(from, to.type)) {
    loss->row += block.rows.begin;
    loss->col += block.cols.begin;
    if (loss->kind == Loss::Kind::does_not_fit) throw InputError(storage_->name(), loss->describe());
    if (!has_noted_.exchange(true)) report_rounded_integer(options_, storage_->name(), loss->describe());
  }
  convert(from, to);
}

void Widened::map_file() {
  const std::lock_guard lock(mapping_mutex_);
  if (is_mapped_) return;
  file_ = open_file_();
  const std::size_t chunks = (entries_.rows + chunk_rows_ - 1) / chunk_rows_;
  file_->claim(value_bytes_, chunks);
  mapping_ = Mapping(*file_, Mapping::Access::write);
  is_mapped_ = true;
}

void Widened::convert_chunk(std::size_t chunk) {
  const std::lock_guard thread_lock(chunk_mutexes_[chunk % chunk_mutexes_.size()]);
  const ByteLock process_lock(*file_, value_bytes_ + chunk);
  if (mark(chunk) != 0) return;
  const Range rows{chunk * chunk_rows_, std::min(entries_.rows, (chunk + 1) * chunk_rows_)};
  const std::size_t row_bytes = entries_.cols * sizeof(double);
  const auto bytes = mapping_.writable().subspan(rows.begin * row_bytes, rows.size() * row_bytes);
  if (file_->is_in_memory()) populate_in_huge_pages(bytes);
  try {
    file_->claim(rows.begin * row_bytes, bytes.size());
  } catch (const InputError& error) {
    refuse_to_decode(storage_->name(), {entries_.rows, entries_.cols}, error);
  }
  convert_block({rows, {0, entries_.cols}}, {bytes.data(), ElementType::f64, rows.size(), entries_.cols});
  mark(chunk) = 1;
}

std::atomic_ref<std::uint8_t> Widened::mark(std::size_t chunk) const {
  return std::atomic_ref(reinterpret_cast<std::uint8_t&>(mapping_.writable()[value_bytes_ + chunk]));
}

}  // namespace bsp::io
