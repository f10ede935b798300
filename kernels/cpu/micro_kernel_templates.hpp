// The source of the micro-kernels. Only avx2.cpp and avx512.cpp include it, each with a `Simd` type of its own.
//
// A Simd type gives the entry type `Entry`, the type `Vector`, its `lanes`, the `vectors` across a panel, and the
// functions load, store, broadcast and multiply_add. Nothing here may call the standard library: see micro_kernels.hpp.
#pragma once

#include "kernels/cpu/micro_kernels.hpp"

namespace bsp::kernels::cpu {

template <class Simd>
struct MicroKernelsFor {
  using T = Simd::Entry;
  using Vector = Simd::Vector;

  static constexpr std::size_t lanes = Simd::lanes;
  static constexpr std::size_t panel_cols = Simd::vectors * lanes;
  static constexpr std::size_t line_bytes = 64;

  static constexpr MicroKernels<T> table(std::size_t most_depth, std::size_t most_chunk_rows) {
    return {panel_cols, most_depth, most_chunk_rows, pack, multiply};
  }

  static void pack(const Source<T>* terms, std::size_t count, std::size_t rows, std::size_t cols, Packed<T> out) {
    const std::size_t whole = cols / panel_cols * panel_cols;
    for (std::size_t row = 0; row < rows; ++row) {
      T* to = out.data + row * out.row_stride;
      for (std::size_t col = 0; col < whole; col += panel_cols, to += out.panel_stride)
        pack_panel_row(terms, count, row, col, to);
      for (std::size_t col = whole; col < (cols + lanes - 1) / lanes * lanes; ++col) {
        T sum = 0;
        for (std::size_t term = 0; term < count && col < cols; ++term)
          sum += terms[term].sign * terms[term].data[row * terms[term].stride + col];
        to[col - whole] = sum;
      }
    }
  }

  static void pack_panel_row(const Source<T>* terms, std::size_t count, std::size_t row, std::size_t col, T* to) {
    Vector sums[Simd::vectors] = {};
    for (const Source<T>* term = terms; term != terms + count; ++term) {
      const T* const from = term->data + row * term->stride + col;
#pragma GCC unroll 4
      for (std::size_t part = 0; part < Simd::vectors; ++part) {
        __builtin_prefetch(from + term->stride + part * lanes, 0, 2);
        sums[part] = Simd::multiply_add(Simd::broadcast(term->sign), Simd::load(from + part * lanes), sums[part]);
      }
    }
#pragma GCC unroll 4
    for (std::size_t part = 0; part < Simd::vectors; ++part) Simd::store(to + part * lanes, sums[part]);
  }

  /// A last panel that is narrow takes a kernel with fewer vectors.
  template <std::size_t vectors = Simd::vectors>
  static void multiply(const PanelProduct<T>& product) {
    if constexpr (vectors > 1) {
      if (product.cols <= (vectors - 1) * lanes) return multiply<vectors - 1>(product);
    }
    const std::size_t strips = (product.rows + strip_rows - 1) / strip_rows;
    // Each strip fetches its share of the next panel of B, at this many bytes for each step along k.
    const std::size_t b_step = (panel_cols * sizeof(T) + strips - 1) / strips;
    const char* next_b = reinterpret_cast<const char*>(product.next_b);
    const auto strip = product.next_a.rows == 0 ? multiply_strip<vectors, false> : multiply_strip<vectors, true>;
    for (std::size_t top = 0; top < product.rows; top += strip_rows, next_b += b_step * product.depth)
      strip(product, top, next_b, b_step);
  }

  /// The loop along k has one leg for each row of the strip. A leg fetches that row of C and of the next A, which
  /// spreads the cache misses evenly among the multiplications. Most panels have no A to fetch, and on a processor that
  /// issues four instructions in a cycle the loop has no room for an idle prefetch.
  template <std::size_t vectors, bool fetches_a>
  [[gnu::noinline]] static void multiply_strip(const PanelProduct<T>& product, std::size_t top, const char* next_b,
                                               std::size_t b_step) {
    Vector sums[strip_rows][vectors] = {};
    const T* a = product.a + top * product.a_stride;
    const T* b = product.b;
    const std::size_t a_stride = product.a_stride;
    const Lookahead& ahead = product.next_a;
    for (std::size_t leg = 0; leg < strip_rows; ++leg) {
      fetch_row_of_c<vectors>(product, top + leg);
      const bool has_next_a = top + leg < ahead.rows;
      const char* next_a = has_next_a ? ahead.data + (top + leg) * ahead.stride_bytes : next_b;
      const std::size_t a_step = has_next_a ? strip_rows * ahead.entry_bytes : 0;
      const T* const end = product.b + product.depth * (leg + 1) / strip_rows * panel_cols;
#pragma GCC unroll 4
      for (; b != end; ++a, b += panel_cols, next_a += a_step, next_b += b_step) {
        if constexpr (fetches_a) __builtin_prefetch(next_a, 0, 2);
        __builtin_prefetch(next_b, 0, 2);
        add_outer_product(a, a_stride, b, sums);
      }
    }
    for (std::size_t target = 0; target < product.target_count; ++target)
      update(product.targets[target], top, product.c_stride, sums);
  }

  template <std::size_t vectors>
  [[gnu::always_inline]] static void add_outer_product(const T* a, std::size_t a_stride, const T* b,
                                                       Vector (&sums)[strip_rows][vectors]) {
    Vector right[vectors];
#pragma GCC unroll 4
    for (std::size_t part = 0; part < vectors; ++part) right[part] = Simd::load(b + part * lanes);
#pragma GCC unroll 6
    for (std::size_t row = 0; row < strip_rows; ++row) {
      const Vector left = Simd::broadcast(a[row * a_stride]);
#pragma GCC unroll 4
      for (std::size_t part = 0; part < vectors; ++part)
        sums[row][part] = Simd::multiply_add(left, right[part], sums[row][part]);
    }
  }

  template <std::size_t vectors>
  [[gnu::always_inline]] static void fetch_row_of_c(const PanelProduct<T>& product, std::size_t row) {
    for (const Target<T>* target = product.targets; target != product.targets + product.target_count; ++target) {
      if (row >= target->rows) continue;
      const char* const start = reinterpret_cast<const char*>(target->data + row * product.c_stride);
#pragma GCC unroll 4
      for (std::size_t at = 0; at < vectors * sizeof(Vector); at += line_bytes) __builtin_prefetch(start + at, 1, 2);
      __builtin_prefetch(start + vectors * sizeof(Vector) - 1, 1, 2);
    }
  }

  [[gnu::always_inline]] static void update_vector(const Target<T>& target, Vector sum, T* c) {
    const Vector kept = target.beta == 0 ? Vector{} : Simd::broadcast(target.beta) * Simd::load(c);
    Simd::store(c, Simd::multiply_add(Simd::broadcast(target.alpha), sum, kept));
  }

  template <std::size_t vectors>
  [[gnu::always_inline]] static void update(const Target<T> target, std::size_t top, std::size_t stride,
                                            const Vector (&sums)[strip_rows][vectors]) {
    if (top + strip_rows <= target.rows && vectors * lanes <= target.cols) {
#pragma GCC unroll 24
      for (std::size_t at = 0; at < strip_rows * vectors; ++at) {
        update_vector(target, sums[at / vectors][at % vectors],
                      target.data + (top + at / vectors) * stride + at % vectors * lanes);
      }
      return;
    }
    T spilled[strip_rows * panel_cols];
#pragma GCC unroll 24
    for (std::size_t at = 0; at < strip_rows * vectors; ++at)
      Simd::store(spilled + at / vectors * panel_cols + at % vectors * lanes, sums[at / vectors][at % vectors]);
    update_edge(target, top, stride, spilled);
  }

  /// For a strip that hangs over the edge of C. It rounds exactly as the other strips do.
  [[gnu::noinline]] static void update_edge(const Target<T>& target, std::size_t top, std::size_t stride,
                                            const T* sums) {
    for (std::size_t row = 0; row < strip_rows && top + row < target.rows; ++row) {
      for (std::size_t col = 0; col < target.cols; col += lanes) {
        T* const c = target.data + (top + row) * stride + col;
        const std::size_t count = target.cols - col < lanes ? target.cols - col : lanes;
        T entries[lanes] = {};
        for (std::size_t lane = 0; lane < count && target.beta != 0; ++lane) entries[lane] = c[lane];
        update_vector(target, Simd::load(sums + row * panel_cols + col), entries);
        for (std::size_t lane = 0; lane < count; ++lane) c[lane] = entries[lane];
      }
    }
  }
};

}  // namespace bsp::kernels::cpu
