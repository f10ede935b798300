#pragma once

#include <optional>
#include <vector>

#include "kernels/streaming/staging.hpp"

namespace bsp::kernels::streaming {

/// One product, streamed through a device block by block. While a block of C is being multiplied, the host uploads its
/// next operands and downloads the block before it.
template <class T>
class Pipeline {
 public:
  /// `memory` is on the device, and holds `blocking.total_values()`.
  Pipeline(Gpu& gpu, Staging& staging, Statistics& statistics, const Product& product, const Blocking& blocking,
           T* memory)
      : gpu_(gpu), staging_(staging), statistics_(statistics), product_(product), blocking_(blocking) {
    const auto carve = [&](std::vector<Slot>& slots, std::size_t count, std::size_t values) {
      for (; slots.size() < count; memory += values) slots.push_back({memory});
    };
    carve(a_.slots, Blocking::a_slots, blocking.a_values());
    carve(b_.slots, blocking.b_slots, blocking.b_values());
    carve(c_slots_, Blocking::c_slots, blocking.c_values());
    // Every tile walks through B in the same order, so keeping its start beats evicting the least recently used.
    b_.kept = blocking.b_slots - 2;
  }

  void run(TileSink& sink) {
    for (const Tile& tile : product_.tiles) {
      for (std::size_t row = 0; row < tile.rows; row += blocking_.rows) {
        for (std::size_t col = 0; col < tile.cols; col += blocking_.cols) {
          advance(sink, Step{&tile,
                             {row, col, std::min(blocking_.rows, tile.rows - row),
                              std::min(blocking_.cols, tile.cols - col)}});
        }
      }
    }
    advance(sink, std::nullopt);
  }

 private:
  struct Slot {
    T* memory;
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

  /// One block of C, as a part of its tile.
  struct Step {
    const Tile* tile;
    Tile part;
    T* memory = nullptr;
    Timings timings{};
  };

  void advance(TileSink& sink, std::optional<Step> next) {
    std::optional<Staging::Download<T>> download;
    if (computed_) {
      gpu_.wait(Stream::download, computed_->timings.back().end);
      download.emplace(staging_, computed_->memory, computed_->part.rows, computed_->part.cols, computed_->timings);
    }
    if (next) compute(*next);
    if (computed_) deliver(sink, *computed_, *download);
    computed_ = std::move(next);
  }

  void compute(Step& step) {
    // The host has taken the block that was here two steps ago, so the slot needs no wait.
    step.memory = c_slots_[steps_++ % c_slots_.size()].memory;
    const std::size_t k = product_.a.cols;
    const std::size_t rows = step.part.rows;
    const std::size_t cols = step.part.cols;
    for (std::size_t inner = 0; inner < k; inner += blocking_.depth) {
      const std::size_t depth = std::min(blocking_.depth, k - inner);
      Event uploaded;
      Slot& a = fetch(a_, product_.a, {step.tile->row + step.part.row, inner, rows, depth}, uploaded, step.timings);
      Slot& b = fetch(b_, product_.b, {inner, step.tile->col + step.part.col, depth, cols}, uploaded, step.timings);
      if (uploaded) gpu_.wait(Stream::compute, uploaded);

      const auto wide = [](std::size_t size) { return static_cast<std::int64_t>(size); };
      const Event start = gpu_.record(Stream::compute);
      const Launch launch = gpu_.gemm(Operands<T>{a.memory, b.memory, step.memory, wide(rows), wide(cols), wide(depth),
                                                  wide(Blocking::stride(depth)), wide(Blocking::stride(cols)),
                                                  wide(Blocking::stride(cols)), inner != 0},
                                      product_.options);
      a.released = b.released = gpu_.record(Stream::compute);
      step.timings.push_back({start, a.released, &Statistics::kernel_seconds});
      statistics_.operations += 2 * static_cast<double>(rows * cols * depth);
      statistics_.blocks = std::max(statistics_.blocks, launch.blocks);
      statistics_.threads = std::max(statistics_.threads, launch.threads);
    }
  }

  /// The slot that holds `block` of `matrix`. If that takes an upload, it sets `uploaded`.
  Slot& fetch(Cache& cache, MatrixView<const double> matrix, Tile block, Event& uploaded, Timings& timings) {
    if (const auto held = std::ranges::find(cache.slots, block, &Slot::holds); held != cache.slots.end()) return *held;
    Slot& slot = cache.slots[cache.next];
    if (++cache.next == cache.slots.size()) cache.next = cache.kept;
    if (slot.released) gpu_.wait(Stream::upload, slot.released);
    uploaded = staging_.upload(matrix.part(block), slot.memory, timings);
    slot.holds = block;
    return slot;
  }

  void deliver(TileSink& sink, const Step& step, Staging::Download<T>& download) {
    const Tile& part = step.part;
    if (part.row == 0 && part.col == 0) destination_ = sink.place(*step.tile);
    download.finish_into(destination_.part(part));
    for (const Timing& timing : step.timings)
      statistics_.*timing.total += gpu_.seconds_between(timing.start, timing.end);
    if (part.row + part.rows == step.tile->rows && part.col + part.cols == step.tile->cols) sink.done(*step.tile);
  }

  Gpu& gpu_;
  Staging& staging_;
  Statistics& statistics_;
  const Product& product_;
  Blocking blocking_;
  Cache a_;
  Cache b_;
  std::vector<Slot> c_slots_;
  std::size_t steps_ = 0;
  /// The step whose kernels were the last to be launched.
  std::optional<Step> computed_;
  MatrixView<double> destination_;
};

}  // namespace bsp::kernels::streaming
