#include "io/prefetcher.hpp"

namespace bsp::io {
namespace {

/// A band keeps all requests to a store busy, and the destructor has to wait for no more than one.
constexpr std::uint64_t usual_band_bytes = std::uint64_t{64} << 20;

}  // namespace

void Prefetcher::add(Block block) {
  if (block.size() == 0) return;
  const ConstMatrixRef entries = storage_->entries();
  if (limit_ && entries.by_columns) return;
  const std::lock_guard lock(mutex_);
  // The peers of a host share the cache, so each takes only a little of it.
  const std::uint64_t band_bytes = std::min(usual_band_bytes, limit_.value_or(UINT64_MAX) / 16);
  // The rows of a matrix that is stored by columns come all at once, or each would take a request for every column.
  band_rows_ = entries.by_columns ? block.rows.size() : band_bytes / size_of(entries.type) / block.cols.size() + 1;
  plan_ = block;
  queued_end_ = read_end_ = block.rows.begin;
  queue_up_to(limit_ ? block.rows.begin + band_rows_ : block.rows.end);
}

void Prefetcher::note_read(Block block) {
  if (!limit_) return;
  const std::lock_guard lock(mutex_);
  if (block.rows.begin == plan_.rows.begin && read_end_ >= plan_.rows.end) queued_end_ = read_end_ = plan_.rows.begin;
  // A look at a row here and there is no sign of a pass.
  const bool goes_on = block.rows.begin <= read_end_ || (block.rows.size() > 1 && block.rows.begin <= queued_end_);
  if (!goes_on || block.rows.end <= read_end_) return;
  read_end_ = block.rows.end;
  queued_end_ = std::max(queued_end_, read_end_);
  queue_up_to(read_end_ + band_rows_);
}

void Prefetcher::queue_up_to(std::size_t row) {
  for (; queued_end_ < std::min(row, plan_.rows.end); queued_end_ += band_rows_)
    worker_.add([this, band = Block{intersection(plan_.rows, {queued_end_, queued_end_ + band_rows_}), plan_.cols}] {
      load(band);
    });
}

void Prefetcher::load(Block band) {
  try {
    if (!has_failed_) static_cast<void>(storage_->fetch(band, Keep::while_held));
  } catch (const std::exception&) {
    has_failed_ = true;  // Whoever needs these entries will meet the same error, and can report it.
  }
}

}  // namespace bsp::io
