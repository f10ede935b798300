#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "kernels/streaming/blocking.hpp"
#include "kernels/streaming/crew.hpp"
#include "kernels/streaming/gpu.hpp"

namespace bsp::kernels::streaming {

/// A stretch of one stream, and the total that its duration belongs to.
struct Timing {
  Event start;
  Event end;
  double Statistics::* total;
};

using Timings = std::vector<Timing>;

/// Moves blocks between pageable doubles and the device through two small rings of pinned buffers, since pinning the
/// matrices themselves would cost a second for each GiB. On the device, rows are Blocking::stride values apart.
class Staging {
 public:
  static constexpr std::size_t ring_size = 3;

  Staging(Gpu& gpu, std::size_t buffer_bytes, int threads, Statistics& statistics)
      : gpu_(&gpu),
        buffer_bytes_(buffer_bytes),
        pinned_(gpu.allocate_pinned(2 * ring_size * buffer_bytes)),
        crew_(threads),
        statistics_(&statistics) {}

  /// The most columns that a block may have.
  [[nodiscard]] std::size_t widest() const { return buffer_bytes_ / sizeof(double) / 16 * 16; }

  /// Returns once `block` has been read, with the event after which it is all on the device.
  template <class T>
  Event upload(MatrixView<const double> block, T* device, Timings& timings) {
    const std::size_t stride = Blocking::stride(block.cols);
    for (std::size_t row = 0; row < block.rows; row += rows_per_buffer<T>(stride)) {
      const std::size_t rows = std::min(rows_per_buffer<T>(stride), block.rows - row);
      const std::size_t slot = uploads_++ % ring_size;
      if (emptied_[slot]) gpu_->wait_on_host(emptied_[slot]);
      convert(block.part({row, 0, rows, block.cols}), MatrixView<T>{buffer<T>(slot), rows, block.cols, stride});
      const Event start = gpu_->record(Stream::upload);
      gpu_->upload(Stream::upload, device + row * stride, buffer<T>(slot), rows * stride * sizeof(T));
      emptied_[slot] = gpu_->record(Stream::upload);
      timings.push_back({start, emptied_[slot], &Statistics::upload_seconds});
      statistics_->bytes_uploaded += rows * stride * sizeof(T);
    }
    return timings.back().end;
  }

  /// One block on its way to the host. Only one may exist at a time.
  template <class T>
  class Download {
   public:
    /// Starts the first copies, behind whatever the download stream waits for.
    Download(Staging& staging, const T* device, std::size_t rows, std::size_t cols, Timings& timings)
        : staging_(&staging), source_{device, rows, cols, Blocking::stride(cols)}, timings_(&timings) {
      while (pieces_.size() < ring_size && next_row_ < rows) request();
    }

    void finish_into(MatrixView<double> block) {
      for (; !pieces_.empty(); pieces_.pop_front()) {
        const Piece& piece = pieces_.front();
        staging_->gpu_->wait_on_host(piece.arrived);
        staging_->convert(piece.values, block.part({piece.row, 0, piece.values.rows, block.cols}));
        if (next_row_ < source_.rows) request();
      }
    }

   private:
    struct Piece {
      std::size_t row;
      MatrixView<const T> values;
      Event arrived;
    };

    void request() {
      Gpu& gpu = *staging_->gpu_;
      const std::size_t rows = std::min(staging_->rows_per_buffer<T>(source_.stride), source_.rows - next_row_);
      T* pinned = staging_->buffer<T>(ring_size + requests_++ % ring_size);
      const Event start = gpu.record(Stream::download);
      gpu.download(Stream::download, pinned, source_.row(next_row_), rows * source_.stride * sizeof(T));
      pieces_.push_back({next_row_, {pinned, rows, source_.cols, source_.stride}, gpu.record(Stream::download)});
      timings_->push_back({start, pieces_.back().arrived, &Statistics::download_seconds});
      staging_->statistics_->bytes_downloaded += rows * source_.stride * sizeof(T);
      next_row_ += rows;
    }

    Staging* staging_;
    MatrixView<const T> source_;
    Timings* timings_;
    std::deque<Piece> pieces_;
    std::size_t next_row_ = 0;
    std::size_t requests_ = 0;
  };

 private:
  template <class T>
  [[nodiscard]] std::size_t rows_per_buffer(std::size_t stride) const {
    return buffer_bytes_ / sizeof(T) / stride;
  }

  template <class T>
  [[nodiscard]] T* buffer(std::size_t slot) const {
    return static_cast<T*>(pinned_.get()) + slot * (buffer_bytes_ / sizeof(T));
  }

  template <class From, class To>
  void convert(MatrixView<const From> from, MatrixView<To> to) {
    crew_.run(from.rows, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) std::copy_n(from.row(row), from.cols, to.row(row));
    });
  }

  Gpu* gpu_;
  std::size_t buffer_bytes_;
  /// The upload ring, then the download ring.
  std::shared_ptr<void> pinned_;
  Crew crew_;
  Statistics* statistics_;
  std::size_t uploads_ = 0;
  std::vector<Event> emptied_ = std::vector<Event>(ring_size);
};

}  // namespace bsp::kernels::streaming
