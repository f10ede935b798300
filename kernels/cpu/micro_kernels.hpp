// The routines of the packed product that are compiled once for each instruction set.
//
// The structs here have no member functions. Any inline function that those files shared with the rest of the program
// could be linked in its AVX-512 form, and then run on a processor without it.
#pragma once

#include <cstddef>

namespace bsp::kernels::cpu {

/// The rows of C that one call of a micro-kernel holds in registers.
inline constexpr std::size_t strip_rows = 6;

/// One term of a sum of blocks that is being packed.
template <class T>
struct Source {
  const T* data;
  std::size_t stride;
  T sign;
};

/// Where packed entries go. Entry (row, col) lands at row * row_stride + col / width * panel_stride + col % width,
/// where width is MicroKernels::panel_cols. Zeros fill the last panel's last vector.
template <class T>
struct Packed {
  T* data;
  std::size_t row_stride;
  std::size_t panel_stride;
};

/// A block of C that becomes alpha times the product, plus beta times itself. With beta zero it is not read.
template <class T>
struct Target {
  T* data;
  /// The part of the product that exists in C. Either may be zero.
  std::size_t rows;
  std::size_t cols;
  T alpha;
  T beta;
};

/// Rows that the kernel fetches into the cache while it computes, because they are needed next.
struct Lookahead {
  const char* data;
  std::size_t rows;
  std::size_t stride_bytes;
  std::size_t entry_bytes;
};

/// The product of some rows of A and one packed panel of B.
template <class T>
struct PanelProduct {
  /// Whole strips of rows must be readable, so `rows` rounded up to a multiple of strip_rows.
  const T* a;
  std::size_t a_stride;
  /// `depth` rows of MicroKernels::panel_cols entries.
  const T* b;
  std::size_t rows;
  std::size_t cols;
  std::size_t depth;
  const Target<T>* targets;
  std::size_t target_count;
  std::size_t c_stride;
  const T* next_b;
  Lookahead next_a;
};

template <class T>
struct MicroKernels {
  std::size_t panel_cols;
  /// The sizes that keep a chunk of A and two panels of B in the second-level cache.
  std::size_t most_depth;
  std::size_t most_chunk_rows;
  /// Packs the signed sum of `count` blocks of rows x cols.
  void (*pack)(const Source<T>* terms, std::size_t count, std::size_t rows, std::size_t cols, Packed<T> out);
  void (*multiply)(const PanelProduct<T>& product);
};

struct InstructionSet {
  const char* name;
  MicroKernels<double> doubles;
  MicroKernels<float> floats;
};

/// These two exist on x86-64 only.
extern const InstructionSet avx2_kernels;
extern const InstructionSet avx512_kernels;

}  // namespace bsp::kernels::cpu
