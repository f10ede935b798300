#include "kernels/cpu/packed_gemm.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>

#ifdef __x86_64__
#define FOR_AVX2 [[gnu::target("avx2,fma")]]
#else
#define FOR_AVX2
#endif

namespace bsp::kernels::cpu {

namespace {

using Vector [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;

/// Twelve of the sixteen registers hold a 6 x 8 patch of C.
constexpr std::size_t patch_rows = 6;
constexpr std::size_t patch_cols = 8;
/// A strip of A, 6 rows deep, stays in the first cache; a block of B in the second; and a slab of A in the third.
constexpr std::size_t most_depth = 256;
constexpr std::size_t block_cols = 128;
constexpr std::size_t slab_rows = 1032;

/// Walks the cache lines of a matrix, to fetch a few at a time.
class Prefetcher {
 public:
  explicit Prefetcher(MatrixView<const double> matrix) : rest_(matrix) {}

  void fetch(std::size_t lines) {
    for (; lines > 0 && rest_.rows > 0; --lines) {
      __builtin_prefetch(rest_.data + col_, 0, 1);
      col_ += 8;
      if (col_ < rest_.cols) continue;
      col_ = 0;
      if (--rest_.rows > 0) rest_.data += rest_.stride;
    }
  }

 private:
  MatrixView<const double> rest_;
  std::size_t col_ = 0;
};

/// Each strip of 6 rows, column by column. Missing rows repeat the last.
FOR_AVX2 void pack_a(MatrixView<const double> a, double* out) {
  for (std::size_t top = 0; top < a.rows; top += patch_rows) {
    std::array<const double*, patch_rows> rows{};
    for (std::size_t row = 0; row < patch_rows; ++row) rows[row] = a.row(std::min(top + row, a.rows - 1));
    const double* const next = a.row(std::min(top + patch_rows, a.rows - std::min(a.rows, patch_rows)));
    for (std::size_t col = 0; col < a.cols; ++col) {
      if (col % 8 < std::min(a.rows, patch_rows)) __builtin_prefetch(next + col % 8 * a.stride + col, 0, 2);
#pragma GCC unroll 6
      for (const double* row : rows) *out++ = row[col];
    }
  }
}

/// Each strip of 8 columns, row by row. Missing columns are zeros.
FOR_AVX2 void pack_b(MatrixView<const double> b, double* out) {
  const std::size_t whole = b.cols / patch_cols * patch_cols;
  for (std::size_t row = 0; row < b.rows; ++row) {
    double* const line = out + row * patch_cols;
    for (std::size_t col = 0; col < whole; col += patch_cols) {
      std::memcpy(line + col * b.rows, b.row(row) + col, patch_cols * sizeof(double));
    }
    if (whole == b.cols) continue;
    std::fill_n(line + whole * b.rows, patch_cols, 0.0);
    std::copy(b.row(row) + whole, b.row(row) + b.cols, line + whole * b.rows);
  }
}

FOR_AVX2 [[gnu::noinline]] void multiply_patch(const double* a, const double* b, std::size_t depth, double* c,
                                               std::size_t stride, bool accumulate) {
  Vector sums[patch_rows][2] = {};
#pragma GCC unroll 6
  for (std::size_t row = 0; row < patch_rows; ++row) __builtin_prefetch(c + row * stride + patch_cols - 1, 1, 3);
#pragma GCC unroll 4
  for (const double* const end = b + depth * patch_cols; b != end; a += patch_rows, b += patch_cols) {
    const Vector left = *reinterpret_cast<const Vector*>(b);
    const Vector right = *reinterpret_cast<const Vector*>(b + 4);
    __builtin_prefetch(b + 8 * patch_cols);
#pragma GCC unroll 6
    for (std::size_t row = 0; row < patch_rows; ++row) {
      sums[row][0] += a[row] * left;
      sums[row][1] += a[row] * right;
    }
  }
#pragma GCC unroll 12
  for (std::size_t half = 0; half < 2 * patch_rows; ++half) {
    Vector& place = *reinterpret_cast<Vector*>(c + half / 2 * stride + half % 2 * 4);
    place = accumulate ? place + sums[half / 2][half % 2] : sums[half / 2][half % 2];
  }
}

/// For a patch that hangs over the edge of C.
FOR_AVX2 [[gnu::noinline]] void multiply_edge(const double* a, const double* b, std::size_t depth, MatrixView<double> c,
                                              bool accumulate) {
  std::array<double, patch_rows * patch_cols> patch{};
  multiply_patch(a, b, depth, patch.data(), patch_cols, false);
  for (std::size_t row = 0; row < c.rows; ++row) {
    for (std::size_t col = 0; col < c.cols; ++col)
      c.row(row)[col] = patch[row * patch_cols + col] + (accumulate ? c.row(row)[col] : 0);
  }
}

FOR_AVX2 void multiply_block(const double* a, const double* b, std::size_t depth, MatrixView<double> c, bool accumulate,
                             MatrixView<const double> next_b) {
  const std::size_t patches = (c.rows / patch_rows + 1) * (c.cols / patch_cols + 1);
  const std::size_t lines_of_b = next_b.rows * (next_b.cols / 8 + 1) / patches + 1;
  const std::size_t lines_of_a = depth * patch_rows / 8 / (c.cols / patch_cols + 1) + 1;
  Prefetcher ahead_in_b(next_b);
  for (std::size_t top = 0; top < c.rows; top += patch_rows, a += patch_rows * depth) {
    Prefetcher ahead_in_a({a + patch_rows * depth, 1, patch_rows * depth});
    for (std::size_t left = 0; left < c.cols; left += patch_cols) {
      ahead_in_b.fetch(lines_of_b);
      ahead_in_a.fetch(lines_of_a);
      if (top + patch_rows <= c.rows && left + patch_cols <= c.cols) {
        multiply_patch(a, b + left * depth, depth, c.row(top) + left, c.stride, accumulate);
      } else {
        multiply_edge(a, b + left * depth, depth,
                      c.part({top, left, std::min(patch_rows, c.rows - top), std::min(patch_cols, c.cols - left)}),
                      accumulate);
      }
    }
  }
}

/// The size of equal parts of `total` that are at most `most`, rounded up to a multiple of `unit`.
std::size_t even_step(std::size_t total, std::size_t most, std::size_t unit) {
  const std::size_t parts = (total + most - 1) / most;
  return ((total + parts - 1) / parts + unit - 1) / unit * unit;
}

}  // namespace

std::shared_ptr<double> allocate_doubles(std::size_t count) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t bytes = (count * sizeof(double) / huge_page + 1) * huge_page;
  void* memory = std::aligned_alloc(huge_page, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<double*>(memory), std::free};
}

bool PackedGemm::suits_processor() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && !__builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

PackedGemm::PackedGemm() : packed_(allocate_doubles(most_depth * (block_cols + slab_rows + patch_rows))) {}

void PackedGemm::operator()(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
                            bool accumulate) {
  double* const packed_b = packed_.get();
  double* const packed_a = packed_b + most_depth * block_cols;
  const std::size_t slab = even_step(c.rows, slab_rows, patch_rows);
  const std::size_t step = even_step(a.cols, most_depth, 1);
  const auto block_of_b = [&](std::size_t inner, std::size_t left) -> MatrixView<const double> {
    if (inner >= b.rows) return {};
    return b.part({inner, left, std::min(step, b.rows - inner), std::min(block_cols, b.cols - left)});
  };
  for (std::size_t top = 0; top < c.rows; top += slab) {
    const std::size_t rows = std::min(slab, c.rows - top);
    for (std::size_t inner = 0; inner < a.cols; inner += step) {
      pack_a(a.part({top, inner, rows, std::min(step, a.cols - inner)}), packed_a);
      for (std::size_t left = 0; left < c.cols; left += block_cols) {
        const auto block = block_of_b(inner, left);
        pack_b(block, packed_b);
        multiply_block(packed_a, packed_b, block.rows, c.part({top, left, rows, block.cols}), accumulate || inner != 0,
                       left + block_cols < c.cols ? block_of_b(inner, left + block_cols) : block_of_b(inner + step, 0));
      }
    }
  }
}

}  // namespace bsp::kernels::cpu
