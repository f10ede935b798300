#include "kernels/streaming/pipeline.hpp"

#include <algorithm>

#include "kernels/result.hpp"

namespace bsp::kernels::streaming {
namespace {

std::int64_t wide(std::size_t size) { return static_cast<std::int64_t>(size); }

Transfer transfer_of(const ConstMatrixRef& from, const MatrixRef& to, double alpha = 1, double beta = 0) {
  return {.from = from.data,
          .to = to.data,
          .from_doubles = from.type == ElementType::f64,
          .to_doubles = to.type == ElementType::f64,
          .rows = wide(to.rows),
          .cols = wide(to.cols),
          .from_row_step = wide(from.by_columns ? 1 : from.stride),
          .from_col_step = wide(from.by_columns ? from.stride : 1),
          .to_row_step = wide(to.stride),
          .alpha = alpha,
          .beta = beta};
}

template <class T>
Operands<T> operands_of(const ConstMatrixRef& a, const ConstMatrixRef& b, const MatrixRef& c, bool accumulate) {
  return {static_cast<const T*>(a.data),
          static_cast<const T*>(b.data),
          static_cast<T*>(c.data),
          wide(c.rows),
          wide(c.cols),
          wide(a.cols),
          wide(a.stride),
          wide(b.stride),
          wide(c.stride),
          accumulate};
}

/// Returns true if every row starts on a multiple of 16 bytes, as Operands requires.
bool has_aligned_rows(const ConstMatrixRef& matrix) {
  return (reinterpret_cast<std::uintptr_t>(matrix.data) | matrix.stride * size_of(matrix.type)) % 16 == 0;
}

}  // namespace

Pipeline::Pipeline(Gpu& gpu, Staging& staging, Statistics& statistics, const TiledGemm& product,
                   const Blocking& blocking, void* memory, ResultSink& sink)
    : gpu_(gpu),
      staging_(staging),
      statistics_(statistics),
      product_(product),
      sink_(sink),
      blocking_(blocking),
      type_(product.options.arithmetic(product.type)) {
  auto* next = static_cast<std::byte*>(memory);
  const auto carve = [&](std::vector<Slot>& slots, std::size_t count, std::size_t values) {
    for (; slots.size() < count; next += values * size_of(type_)) slots.push_back({next});
  };
  carve(a_.slots, Blocking::a_slots, blocking.a_values());
  carve(b_.slots, blocking.b_slots, blocking.b_values());
  carve(c_slots_, Blocking::c_slots, blocking.c_values());
  // Every tile walks through B in the same order, so keeping its start beats evicting the least recently used.
  b_.kept = blocking.b_slots - 2;
}

void Pipeline::run() {
  const std::vector<Tile>& tiles = product_.tiles;
  for (std::size_t first = 0, last = 0; first < tiles.size(); first = ++last) {
    Tile stack = tiles[first];
    while (blocking_.joins_tiles && last + 1 < tiles.size() && lies_below(stack, tiles[last + 1]) &&
           stack.rows + tiles[last + 1].rows <= blocking_.rows) {
      stack.rows += tiles[++last].rows;
    }
    for (std::size_t row = 0; row < stack.rows; row += blocking_.rows) {
      for (std::size_t col = 0; col < stack.cols; col += blocking_.cols) {
        const Tile block{stack.row + row, stack.col + col, std::min(blocking_.rows, stack.rows - row),
                         std::min(blocking_.cols, stack.cols - col)};
        advance({block, &tiles[first], last - first + 1});
      }
    }
  }
  start_delivery();
  deliver_until(computed_->tile_count);
}

void Pipeline::advance(Step next) {
  // The block that was in this slot two steps ago has been handed over, so the slot needs no wait.
  next.sums = {c_slots_[steps_++ % c_slots_.size()].memory, type_, next.block.rows, next.block.cols,
               Blocking::stride(next.block.cols)};
  if (computed_) start_delivery();
  const std::size_t k = product_.a.cols;
  const std::size_t slabs = parts_of(k, blocking_.depth);
  for (std::size_t slab = 0; slab < slabs; ++slab) {
    multiply_slab(next, slab * blocking_.depth, std::min(blocking_.depth, k - slab * blocking_.depth));
    // Handing the tiles over between slabs keeps the device and the writer busy together.
    if (computed_) deliver_until(computed_->tile_count * (slab + 1) / slabs);
  }
  computed_ = std::move(next);
}

void Pipeline::multiply_slab(Step& step, std::size_t inner, std::size_t depth) {
  const Tile& block = step.block;
  Event uploaded;
  const Operand a = fetch(a_, product_.a, {block.row, inner, block.rows, depth}, uploaded, step.timings);
  const Operand b = fetch(b_, product_.b, {inner, block.col, depth, block.cols}, uploaded, step.timings);
  if (uploaded) gpu_.wait(Stream::compute, uploaded);

  const Event start = gpu_.record(Stream::compute);
  const Launch launch =
      type_ == ElementType::f64
          ? gpu_.gemm(operands_of<double>(a.values, b.values, step.sums, inner != 0), product_.options)
          : gpu_.gemm(operands_of<float>(a.values, b.values, step.sums, inner != 0), product_.options);
  step.computed = gpu_.record(Stream::compute);
  for (Slot* slot : {a.slot, b.slot}) {
    if (slot != nullptr) slot->released = step.computed;
  }
  step.timings.push_back({start, step.computed, &Statistics::kernel_seconds});
  statistics_.operations += 2 * static_cast<double>(block.size()) * static_cast<double>(depth);
  statistics_.blocks = std::max(statistics_.blocks, launch.blocks);
  statistics_.threads = std::max(statistics_.threads, launch.threads);
}

Pipeline::Operand Pipeline::fetch(Cache& cache, const ConstMatrixRef& matrix, const Tile& block, Event& uploaded,
                                  Timings& timings) {
  const ConstMatrixRef source = part_of(matrix, block);
  if (source.on_device && source.has_rows_of(type_) && has_aligned_rows(source)) return {source};
  const auto values_in = [&](const Slot& slot) {
    return MatrixRef(slot.memory, type_, block.rows, block.cols, Blocking::stride(block.cols));
  };
  if (const auto held = std::ranges::find(cache.slots, block, &Slot::holds); held != cache.slots.end())
    return {values_in(*held), &*held};
  Slot& slot = cache.slots[cache.next];
  if (++cache.next == cache.slots.size()) cache.next = cache.kept;
  slot.holds = block;
  if (source.on_device) {
    gpu_.transfer(transfer_of(source, values_in(slot)));
  } else {
    if (slot.released) gpu_.wait(Stream::upload, slot.released);
    uploaded = staging_.upload(source, values_in(slot), timings);
  }
  return {values_in(slot), &slot};
}

void Pipeline::deliver_until(std::size_t tile_count) {
  while (computed_->delivered < tile_count) {
    finish_delivery();
    if (++computed_->delivered < computed_->tile_count) {
      start_delivery();
      continue;
    }
    for (const Timing& timing : computed_->timings)
      statistics_.*timing.total += gpu_.seconds_between(timing.start, timing.end);
  }
}

void Pipeline::start_delivery() {
  Step& step = *computed_;
  const Tile& tile = step.first_tile[step.delivered];
  const Tile part = step.tile_count == 1 ? step.block : tile;
  if (part.row == tile.row && part.col == tile.col) {
    destination_ = place_tile(sink_, product_, tile);
    is_destination_locked_ = !destination_.values.on_device && staging_.lock(destination_);
  }
  const MatrixRef sums = step.sums.part(part.row - step.block.row, 0, part.rows, part.cols);
  const MatrixRef c = destination_.values.part(part.row - tile.row, part.col - tile.col, part.rows, part.cols);
  if (c.on_device) {
    gpu_.transfer(transfer_of(sums, c, product_.alpha, product_.beta));
    stored_on_device_ = gpu_.record(Stream::compute);
    return;
  }
  gpu_.wait(Stream::download, step.computed);
  download_.emplace(staging_, sums, c, is_destination_locked_, product_, step.timings);
}

void Pipeline::finish_delivery() {
  download_ ? download_->finish() : gpu_.wait_on_host(stored_on_device_);
  download_.reset();
  const Tile& block = computed_->block;
  const Tile& tile = computed_->first_tile[computed_->delivered];
  if (block.row + block.rows >= tile.row + tile.rows && block.col + block.cols == tile.col + tile.cols) {
    destination_ = {};
    sink_.done(tile);
  }
}

}  // namespace bsp::kernels::streaming
