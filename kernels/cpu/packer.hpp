#pragma once

#include <algorithm>
#include <array>
#include <span>

#include <bsp/core/convert.hpp>
#include <bsp/kernels/strassen_depth.hpp>

#include "kernels/cpu/block_products.hpp"
#include "kernels/cpu/micro_kernels.hpp"

namespace bsp::kernels::cpu {

inline constexpr std::size_t most_terms = std::size_t{1} << deepest_strassen;

/// Packs sums of blocks straight from a matrix of any type and layout. Each thread has its own.
///
/// It works in small pieces. A piece that already holds rows of T is read where it lies. Any other is first converted
/// into scratch memory that stays in the cache.
template <class T>
class Packer {
 public:
  static constexpr std::size_t piece_rows = 32;
  static constexpr std::size_t piece_cols = 512;
  /// The scratch entries that each term of a sum needs.
  static constexpr std::size_t piece_entries = piece_rows * piece_cols;

  Packer(const MicroKernels<T>& kernels, T* scratch) : kernels_(&kernels), scratch_(scratch) {}

  /// Packs `tile` of the sum of the blocks `terms` of `matrix`.
  void pack(const ConstMatrixRef& matrix, std::span<const Term> terms, const Tile& tile, Packed<T> out) const {
    const auto lies_ready = [&](const Term& term) { return is_ready(existing_part(matrix, term, tile), tile); };
    if (std::ranges::all_of(terms, lies_ready)) return pack_piece(matrix, terms, tile, out);
    for (std::size_t row = 0; row < tile.rows; row += piece_rows) {
      for (std::size_t col = 0; col < tile.cols; col += piece_cols) {
        const Tile piece{tile.row + row, tile.col + col, std::min(piece_rows, tile.rows - row),
                         std::min(piece_cols, tile.cols - col)};
        T* const place = out.data + row * out.row_stride + col / kernels_->panel_cols * out.panel_stride;
        pack_piece(matrix, terms, piece, {place, out.row_stride, out.panel_stride});
      }
    }
  }

 private:
  static bool is_ready(const ConstMatrixRef& part, const Tile& wanted) {
    return part.has_rows_of(element_type_of<T>) && part.rows == wanted.rows && part.cols == wanted.cols;
  }

  void pack_piece(const ConstMatrixRef& matrix, std::span<const Term> terms, const Tile& piece, Packed<T> out) const {
    std::array<Source<T>, most_terms> sources{};
    for (std::size_t index = 0; index < terms.size(); ++index) {
      const ConstMatrixRef part = existing_part(matrix, terms[index], piece);
      sources[index] = {static_cast<const T*>(part.data), part.stride, static_cast<T>(terms[index].sign)};
      if (is_ready(part, piece)) continue;
      T* const converted = scratch_ + index * piece_entries;
      if (part.rows * part.cols != piece.size()) std::fill_n(converted, piece.size(), T{});
      convert(part, {converted, part.rows, part.cols, piece.cols});
      sources[index].data = converted;
      sources[index].stride = piece.cols;
    }
    kernels_->pack(sources.data(), terms.size(), piece.rows, piece.cols, out);
  }

  const MicroKernels<T>* kernels_;
  T* scratch_;
};

}  // namespace bsp::kernels::cpu
