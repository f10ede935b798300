#include "kernels/streaming/staging.hpp"

#include <algorithm>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>

#include "kernels/result.hpp"
#include "kernels/streaming/blocking.hpp"

namespace bsp::kernels::streaming {

Staging::Staging(Gpu& gpu, std::size_t buffer_bytes, int threads, Statistics& statistics)
    : gpu_(&gpu),
      buffer_bytes_(buffer_bytes),
      threads_(threads),
      pinned_(gpu.allocate_pinned(2 * ring_size * buffer_bytes)),
      statistics_(&statistics) {}

Event Staging::upload(const ConstMatrixRef& block, const MatrixRef& device, Timings& timings) {
  const std::size_t row_bytes = device.stride * size_of(device.type);
  const std::size_t most_rows = buffer_bytes_ / row_bytes;
  for (std::size_t top = 0; top < block.rows; top += most_rows) {
    const std::size_t slot = uploads_++ % ring_size;
    const MatrixRef staged(buffer(slot), device.type, std::min(most_rows, block.rows - top), block.cols, device.stride);
    if (emptied_[slot]) gpu_->wait_on_host(emptied_[slot]);
    share_rows(staged.rows, [&](std::size_t first, std::size_t count) {
      convert(block.part(top + first, 0, count, block.cols), staged.part(first, 0, count, block.cols));
    });
    const Event start = gpu_->record(Stream::upload);
    gpu_->upload(Stream::upload, device.address(top, 0), staged.data, staged.rows * row_bytes);
    emptied_[slot] = gpu_->record(Stream::upload);
    timings.push_back({start, emptied_[slot], &Statistics::upload_seconds});
    statistics_->bytes_uploaded += staged.rows * row_bytes;
  }
  return timings.back().end;
}

bool Staging::lock(const Destination& destination) {
  constexpr std::size_t most_locked = 8;
  if (!destination.pool || !can_lock_) return false;
  const MatrixRef& values = destination.values;
  auto* begin = static_cast<std::byte*>(values.data);
  auto* end = static_cast<std::byte*>(values.address(values.rows - 1, values.cols));
  if (const auto known = std::ranges::find(locked_, destination.pool, &Locked::pool); known != locked_.end()) {
    if (known->begin <= begin && end <= known->end) return true;
    begin = std::min(begin, known->begin);
    end = std::max(end, known->end);
    locked_.erase(known);  // A range cannot be locked twice.
  }
  // A pool that nobody else holds will never be offered again.
  locked_.remove_if([](const Locked& locked) { return locked.pool.use_count() == 1; });
  if (locked_.size() == most_locked) locked_.pop_front();
  std::shared_ptr<void> held = gpu_->lock_pages(begin, static_cast<std::size_t>(end - begin));
  can_lock_ = held != nullptr;
  if (can_lock_) locked_.push_back({destination.pool, begin, end, std::move(held)});
  return can_lock_;
}

std::byte* Staging::buffer(std::size_t slot) const {
  return static_cast<std::byte*>(pinned_.get()) + slot * buffer_bytes_;
}

void Staging::share_rows(std::size_t rows, const std::function<void(std::size_t, std::size_t)>& work) const {
  const std::size_t step = parts_of(rows, static_cast<std::size_t>(threads_));
  share_tasks(threads_, parts_of(rows, step),
              [&](std::size_t task, int) { work(task * step, std::min(step, rows - task * step)); });
}

Staging::Download::Download(Staging& staging, const ConstMatrixRef& sums, const MatrixRef& c, bool is_locked,
                            const TiledGemm& product, Timings& timings)
    : staging_(&staging),
      sums_(sums),
      c_(c),
      product_(&product),
      timings_(&timings),
      is_direct_(is_locked && c.type == sums.type && product.alpha == 1 && product.beta == 0) {
  if (is_direct_) request(c);
  while (pieces_.size() < ring_size && next_row_ < sums.rows) request_through_ring();
}

void Staging::Download::finish() {
  for (; !pieces_.empty(); pieces_.pop_front()) {
    const Piece& piece = pieces_.front();
    staging_->gpu_->wait_on_host(piece.arrived);
    if (is_direct_) continue;
    staging_->share_rows(piece.values.rows, [&](std::size_t first, std::size_t count) {
      store_scaled(piece.values.part(first, 0, count, c_.cols), c_.part(piece.row + first, 0, count, c_.cols),
                   product_->alpha, product_->beta);
    });
    if (next_row_ < sums_.rows) request_through_ring();
  }
}

void Staging::Download::request_through_ring() {
  const std::size_t most_rows = staging_->buffer_bytes_ / (sums_.stride * size_of(sums_.type));
  request({staging_->buffer(ring_size + requests_++ % ring_size), sums_.type,
           std::min(most_rows, sums_.rows - next_row_), sums_.cols, sums_.stride});
}

void Staging::Download::request(const MatrixRef& host) {
  Gpu& gpu = *staging_->gpu_;
  const std::size_t size = size_of(sums_.type);
  const Event start = gpu.record(Stream::download);
  if (host.stride == sums_.stride && (!is_direct_ || host.stride == host.cols)) {
    gpu.download(Stream::download, host.data, sums_.address(next_row_, 0), host.rows * host.stride * size);
  } else {
    gpu.download_rows(
        {host.data, host.stride * size, sums_.address(next_row_, 0), sums_.stride * size, host.cols * size, host.rows});
  }
  pieces_.push_back({next_row_, host, gpu.record(Stream::download)});
  timings_->push_back({start, pieces_.back().arrived, &Statistics::download_seconds});
  staging_->statistics_->bytes_downloaded += host.rows * (is_direct_ ? host.cols : host.stride) * size;
  next_row_ += host.rows;
}

}  // namespace bsp::kernels::streaming
