#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "kernels/streaming/gpu.hpp"

namespace bsp::kernels::streaming {

/// A stretch of one stream, and the total that its duration belongs to.
struct Timing {
  Event start;
  Event end;
  double Statistics::* total;
};

using Timings = std::vector<Timing>;

/// Moves blocks between the host and the device. Pageable memory passes through two small rings of pinned buffers,
/// because pinning whole matrices would take far longer than copying them.
class Staging {
 public:
  static constexpr std::size_t ring_size = 3;

  Staging(Gpu& gpu, std::size_t buffer_bytes, int threads, Statistics& statistics);

  /// Returns the most columns that a block may have.
  [[nodiscard]] std::size_t widest() const { return buffer_bytes_ / sizeof(double) / 16 * 16; }

  /// Converts `block` to the type and stride of `device` and sends it there. Returns once `block` has been read, with
  /// the event after which it is all on the device.
  Event upload(const ConstMatrixRef& block, const MatrixRef& device, Timings& timings);

  /// Returns true if the host memory of `destination` is page-locked, and locks it if it belongs to a pool.
  /// No download may be under way.
  bool lock(const Destination& destination);

  /// One block on its way to the host, where c becomes alpha sums + beta c. Only one may exist at a time.
  class Download {
   public:
    /// Starts the first copies, behind whatever the download stream waits for. If `c` is page-locked and needs no
    /// conversion or scaling, the device writes straight into it.
    Download(Staging& staging, const ConstMatrixRef& sums, const MatrixRef& c, bool is_locked, const TiledGemm& product,
             Timings& timings);

    /// Returns once all of `c` is there.
    void finish();

   private:
    struct Piece {
      std::size_t row;
      ConstMatrixRef values;
      Event arrived;
    };

    /// Starts to copy the next rows into `host`.
    void request(const MatrixRef& host);
    void request_through_ring();

    Staging* staging_;
    ConstMatrixRef sums_;
    MatrixRef c_;
    const TiledGemm* product_;
    Timings* timings_;
    bool is_direct_;
    std::deque<Piece> pieces_;
    std::size_t next_row_ = 0;
    std::size_t requests_ = 0;
  };

 private:
  /// Host memory that stays page-locked between tiles. It is unlocked before its pool may unmap it.
  struct Locked {
    std::shared_ptr<const void> pool;
    std::byte* begin;
    std::byte* end;
    std::shared_ptr<void> lock;
  };

  [[nodiscard]] std::byte* buffer(std::size_t slot) const;
  /// Calls `work` on parts of `rows`, on all threads. They share the copying, so that it does not hold up the card.
  void share_rows(std::size_t rows, const std::function<void(std::size_t first, std::size_t count)>& work) const;

  Gpu* gpu_;
  std::size_t buffer_bytes_;
  int threads_;
  /// The upload ring, then the download ring.
  std::shared_ptr<void> pinned_;
  Statistics* statistics_;
  std::size_t uploads_ = 0;
  std::vector<Event> emptied_ = std::vector<Event>(ring_size);
  std::list<Locked> locked_;
  bool can_lock_ = true;
};

}  // namespace bsp::kernels::streaming
