// The loops around the micro-kernels, and how threads share them.
//
// A product is a sequence of steps. Each step multiplies a slab of A, some hundred columns deep, by a slab of B that is
// packed once for all threads. A step has tasks that pack rows of B, and tasks that each pack a chunk of A's rows and
// multiply it. Threads take the tasks of all steps from one list, in order, and wait only for the tasks whose results
// they need. There is no barrier, so a thread that the system holds up does not stop the others at once.
#include "kernels/cpu/packed_gemm.hpp"

#include <atomic>
#include <thread>

#include <bsp/core/thread_pool.hpp>

#include "kernels/cpu/packer.hpp"

namespace bsp::kernels::cpu {
namespace {

/// A packed slab of B should stay in the third-level cache.
constexpr std::size_t most_slab_bytes = std::size_t{8} << 20;
/// Less work than this, in multiplications, does not pay for waking another thread.
constexpr std::size_t least_work_for_a_thread = std::size_t{1} << 21;

/// How one block product is cut up. Only `depth` affects the rounding, and only k decides it.
struct Cuts {
  template <class T>
  Cuts(GemmShape shape, const MicroKernels<T>& kernels, std::size_t threads)
      : depth(even_step(shape.k, kernels.most_depth)),
        slab_cols(even_step(shape.n, most_slab_bytes / sizeof(T) / kernels.most_depth, kernels.panel_cols)),
        chunk_rows(
            round_up(parts_of(shape.m, round_up(parts_of(shape.m, kernels.most_chunk_rows), threads)), strip_rows)) {
    // Thin chunks would each read all of B for little work, so few rows are shared out by columns instead.
    chunk_rows = std::max(chunk_rows, even_step(shape.m, kernels.most_chunk_rows / 2, strip_rows));
    chunks = parts_of(shape.m, chunk_rows);
    const std::size_t wanted_bands = threads == 1 ? 1 : parts_of(2 * threads, chunks);
    band_cols = round_up(parts_of(slab_cols, wanted_bands), kernels.panel_cols);
    bands = parts_of(slab_cols, band_cols);
  }

  std::size_t depth;
  std::size_t slab_cols;
  std::size_t chunk_rows;
  std::size_t chunks = 0;
  /// A task multiplies one chunk of A by one band of the slab of B.
  std::size_t band_cols = 0;
  std::size_t bands = 0;
};

void wait_until(const std::atomic<std::size_t>& counter, std::size_t least) {
  while (counter.load(std::memory_order_acquire) < least) std::this_thread::yield();
}

template <class T>
class Run {
 public:
  Run(const Gemm& product, const MicroKernels<T>& kernels, int threads, Workspace& workspace)
      : product_(product),
        kernels_(kernels),
        blocks_({product.a.rows, product.a.cols, product.b.cols}, product.options.strassen_depth, strip_rows,
                kernels.panel_cols),
        threads_(std::clamp<std::size_t>(
            blocks_.shape.m * blocks_.shape.n / (least_work_for_a_thread / blocks_.shape.k + 1), 1, threads)),
        cuts_(blocks_.shape, kernels, threads_),
        depth_steps_(parts_of(blocks_.shape.k, cuts_.depth)),
        col_steps_(parts_of(blocks_.shape.n, cuts_.slab_cols)),
        steps_(blocks_.products.size() * col_steps_ * depth_steps_),
        packings_(parts_of(cuts_.depth, Packer<T>::piece_rows)),
        multiplications_(cuts_.chunks * cuts_.bands),
        slab_count_(threads_ > 1 && steps_ > 1 ? 2 : 1),
        // The extra cache line keeps the rows of a strip out of each other's sets in the cache.
        a_stride_(round_up(cuts_.depth, kernels.panel_cols) + 64 / sizeof(T)),
        thread_entries_(cuts_.chunk_rows * a_stride_ + blocks_.products.front().a.size() * Packer<T>::piece_entries),
        memory_(workspace.reserve<T>(slab_count_ * slab_entries() + threads_ * thread_entries_)),
        steps_done_(multiplications_) {}

  void run() {
    run_on_threads(static_cast<int>(threads_), [&](int thread) {
      T* const chunk = memory_ + slab_count_ * slab_entries() + thread * thread_entries_;
      const Packer<T> packer(kernels_, chunk + cuts_.chunk_rows * a_stride_);
      for (Task task = take_task(); task.step < steps_;)
        task = task.packs ? pack_b(task, packer) : multiply(task, packer, chunk);
    });
  }

 private:
  struct Task {
    /// Past the last step if no task is left.
    std::size_t step;
    bool packs;
    std::size_t index;
  };

  struct Step {
    const BlockProduct& blocks;
    /// The slab, within the block of B.
    Tile b;
    T* packed_b;
  };

  [[nodiscard]] std::size_t slab_entries() const { return cuts_.depth * cuts_.slab_cols; }

  /// With two slabs, the next one is packed in the middle of a step. By then the step before has let go of its
  /// memory, and the packing is done before anyone needs it.
  Task take_task() {
    while (true) {
      const std::size_t number = next_task_++;
      if (number < packings_) return {0, true, number};
      const std::size_t step = (number - packings_) / (multiplications_ + packings_);
      const std::size_t place = (number - packings_) % (multiplications_ + packings_);
      const std::size_t before = slab_count_ == 2 ? (multiplications_ + 1) / 2 : multiplications_;
      if (place < before) return {step, false, place};
      if (place >= before + packings_) return {step, false, place - packings_};
      if (step + 1 != steps_) return {step + 1, true, place - before};
    }
  }

  [[nodiscard]] Step step_at(std::size_t number) const {
    const std::size_t inner = number % depth_steps_ * cuts_.depth;
    const std::size_t col = number / depth_steps_ % col_steps_ * cuts_.slab_cols;
    return {
        blocks_.products[number / depth_steps_ / col_steps_],
        {inner, col, std::min(cuts_.depth, blocks_.shape.k - inner), std::min(cuts_.slab_cols, blocks_.shape.n - col)},
        memory_ + number % slab_count_ * slab_entries()};
  }

  /// Returns the part of the block of A that a multiplying task takes.
  [[nodiscard]] Tile chunk_of(const Task& task, const Step& step) const {
    const std::size_t row = task.index / cuts_.bands * cuts_.chunk_rows;
    return {row, step.b.row, std::min(cuts_.chunk_rows, blocks_.shape.m - row), step.b.rows};
  }

  /// This and multiply() return the thread's next task.
  Task pack_b(const Task& task, const Packer<T>& packer) {
    const Step step = step_at(task.step);
    const std::size_t slab = task.step % slab_count_;
    wait_until(multiplied_[slab], task.step / slab_count_ * multiplications_);
    const std::size_t row = std::min(step.b.rows, task.index * Packer<T>::piece_rows);
    const Tile rows{step.b.row + row, step.b.col, std::min(Packer<T>::piece_rows, step.b.rows - row), step.b.cols};
    packer.pack(product_.b, step.blocks.b, rows,
                {step.packed_b + row * kernels_.panel_cols, kernels_.panel_cols, step.b.rows * kernels_.panel_cols});
    packed_[slab].fetch_add(1, std::memory_order_release);
    return take_task();
  }

  Task multiply(const Task& task, const Packer<T>& packer, T* packed_a) {
    const Step step = step_at(task.step);
    const std::size_t slab = task.step % slab_count_;
    const Tile chunk = chunk_of(task, step);
    const std::size_t first = std::min(step.b.cols, task.index % cuts_.bands * cuts_.band_cols);
    const std::size_t cols = std::min(cuts_.band_cols, step.b.cols - first);
    const std::size_t panels = parts_of(cols, kernels_.panel_cols);
    std::array<Target<T>, most_terms> targets{};
    PanelProduct<T> call{.rows = chunk.rows,
                         .depth = chunk.cols,
                         .targets = targets.data(),
                         .target_count = step.blocks.c.size(),
                         .c_stride = product_.c.stride};
    std::tie(call.a, call.a_stride) = prepare_a(step, chunk, panels, packer, packed_a);
    wait_until(packed_[slab], (task.step / slab_count_ + 1) * packings_);
    wait_until(steps_done_[task.index], task.step);

    // The last panels fetch the terms of the next task's chunk, one each. Taking that task no earlier than this keeps
    // the threads level at the end of the product.
    const std::size_t fetching = std::min(panels, blocks_.products.front().a.size());
    std::optional<Task> next;
    for (std::size_t panel = 0; panel < panels; ++panel) {
      if (panel + fetching == panels) next = take_task();
      const std::size_t col = first + panel * kernels_.panel_cols;
      call.cols = std::min(kernels_.panel_cols, step.b.cols - col);
      if (product_.options.only_upper) {
        const std::size_t end = step.b.col + col + call.cols;
        if (end <= chunk.row) continue;
        call.rows = std::min(chunk.rows, end - chunk.row);
      }
      call.b = step.packed_b + col * call.depth;
      call.next_b = step.packed_b + (panel + 1 < panels ? col + kernels_.panel_cols : first) * call.depth;
      call.next_a = next ? lookahead(*next, panels - 1 - panel) : Lookahead{};
      for (std::size_t term = 0; term < call.target_count; ++term)
        targets[term] = target_of(step, step.blocks.c[term], {chunk.row, step.b.col + col, chunk.rows, call.cols});
      kernels_.multiply(call);
    }
    steps_done_[task.index].store(task.step + 1, std::memory_order_release);
    multiplied_[slab].fetch_add(1, std::memory_order_release);
    return next ? *next : take_task();
  }

  /// Returns the chunk's rows as T, and their stride.
  std::pair<const T*, std::size_t> prepare_a(const Step& step, const Tile& chunk, std::size_t panels,
                                             const Packer<T>& packer, T* packed) const {
    if (blocks_.products.size() > 1) {
      packer.pack(product_.a, step.blocks.a, chunk, {packed, a_stride_, kernels_.panel_cols});
    } else {
      const ConstMatrixRef rows = part_of(product_.a, chunk);
      // Rows that only a few panels will use are not worth a copy.
      if (panels <= 4 && rows.has_rows_of(element_type_of<T>) && chunk.rows % strip_rows == 0)
        return {static_cast<const T*>(rows.data), rows.stride};
      convert(rows, {packed, chunk.rows, chunk.cols, a_stride_});
    }
    std::fill(packed + chunk.rows * a_stride_, packed + round_up(chunk.rows, strip_rows) * a_stride_, T{});
    return {packed, a_stride_};
  }

  [[nodiscard]] Lookahead lookahead(const Task& task, std::size_t term) const {
    if (task.step >= steps_ || task.packs || product_.a.by_columns) return {};
    const Step step = step_at(task.step);
    if (term >= step.blocks.a.size()) return {};
    const ConstMatrixRef rows = existing_part(product_.a, step.blocks.a[term], chunk_of(task, step));
    return {static_cast<const char*>(rows.data), rows.rows, rows.stride * size_of(rows.type), size_of(rows.type)};
  }

  [[nodiscard]] Target<T> target_of(const Step& step, const Term& block, const Tile& tile) const {
    const MatrixRef c = existing_part(product_.c, block, tile);
    return {static_cast<T*>(c.data), c.cols == 0 ? 0 : c.rows, c.cols, static_cast<T>(product_.alpha * block.sign),
            static_cast<T>(block.is_first && step.b.row == 0 ? product_.beta : 1)};
  }

  const Gemm& product_;
  const MicroKernels<T>& kernels_;
  BlockProducts blocks_;
  std::size_t threads_;
  Cuts cuts_;
  std::size_t depth_steps_;
  std::size_t col_steps_;
  std::size_t steps_;
  /// The tasks of each kind in one step.
  std::size_t packings_;
  std::size_t multiplications_;
  std::size_t slab_count_;
  std::size_t a_stride_;
  std::size_t thread_entries_;
  T* memory_;

  std::atomic<std::size_t> next_task_ = 0;
  /// For each slab, the tasks that have finished with it, over all steps.
  std::array<std::atomic<std::size_t>, 2> packed_{};
  std::array<std::atomic<std::size_t>, 2> multiplied_{};
  /// For each multiplying task's part of C, the steps that have been added to it.
  std::vector<std::atomic<std::size_t>> steps_done_;
};

}  // namespace

void PackedGemm::operator()(const Gemm& product) {
  if (product.c.type == ElementType::f64) return Run<double>(product, kernels_->doubles, threads_, workspace_).run();
  Run<float>(product, kernels_->floats, threads_, workspace_).run();
}

}  // namespace bsp::kernels::cpu
