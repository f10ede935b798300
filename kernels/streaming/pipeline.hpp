#pragma once

#include <optional>
#include <vector>

#include "kernels/streaming/blocking.hpp"
#include "kernels/streaming/staging.hpp"

namespace bsp::kernels::streaming {

/// One product, streamed through a device block by block. While a block of C is being multiplied, the host uploads its
/// next operands and hands over the block before it.
class Pipeline {
 public:
  /// `memory` is on the device, and holds `blocking.total_values()` values of the product's arithmetic type.
  Pipeline(Gpu& gpu, Staging& staging, Statistics& statistics, const TiledGemm& product, const Blocking& blocking,
           void* memory, ResultSink& sink);

  void run();

 private:
  struct Slot {
    void* memory;
    /// The block of A or B that it holds.
    Tile holds{};
    /// After this, no kernel reads it.
    Event released{};
  };

  struct Cache {
    std::vector<Slot> slots;
    /// The first slots are filled once; the rest are reused in turn.
    std::size_t kept = 0;
    std::size_t next = 0;
  };

  /// A block of A or B that a kernel can read. It has no slot if it is used where the caller keeps it on the device.
  struct Operand {
    ConstMatrixRef values;
    Slot* slot = nullptr;
  };

  /// One block of C. It is a part of one tile, or several whole tiles.
  struct Step {
    Tile block;
    const Tile* first_tile = nullptr;
    std::size_t tile_count = 1;
    MatrixRef sums{};
    Event computed{};
    Timings timings{};
    /// How many of its tiles have been handed over.
    std::size_t delivered = 0;
  };

  void advance(Step next);
  void multiply_slab(Step& step, std::size_t inner, std::size_t depth);
  /// Returns `block` of `matrix` on the device. If that takes an upload, it sets `uploaded`.
  Operand fetch(Cache& cache, const ConstMatrixRef& matrix, const Tile& block, Event& uploaded, Timings& timings);

  /// These three hand over the block that was computed last, one tile at a time.
  void deliver_until(std::size_t tile_count);
  void start_delivery();
  void finish_delivery();

  Gpu& gpu_;
  Staging& staging_;
  Statistics& statistics_;
  const TiledGemm& product_;
  ResultSink& sink_;
  Blocking blocking_;
  ElementType type_;
  Cache a_;
  Cache b_;
  std::vector<Slot> c_slots_;
  std::size_t steps_ = 0;
  /// The step whose kernels were the last to be launched.
  std::optional<Step> computed_;
  Destination destination_;
  bool is_destination_locked_ = false;
  /// While a tile is being handed over, one of these two is set.
  std::optional<Staging::Download> download_;
  Event stored_on_device_;
};

}  // namespace bsp::kernels::streaming
