#pragma once

#include <cstddef>
#include <cstdint>

#include <bsp/kernels/gemm.hpp>

namespace bsp::kernels::streaming {

/// How a product is cut to fit a device: blocks of A are rows x depth, of B depth x cols, and of C rows x cols.
///
/// If all of B fits, it stays on the device and small blocks of C pass by. Otherwise each block of C needs its rows of
/// A and its columns of B uploaded anew, so the blocks are made as large and as square as the memory allows.
struct Blocking {
  /// One block of A is multiplied while the next is uploaded; the same for C and its download.
  static constexpr std::size_t a_slots = 3;
  static constexpr std::size_t c_slots = 2;

  /// The values from one row of a block to the next, which keeps rows aligned.
  static constexpr std::size_t stride(std::size_t width) { return (width + 15) / 16 * 16; }

  /// Returns the widest tiles that suit a device with room for `memory_values`. See Device::widest_tile().
  static std::size_t widest_tile(GemmShape shape, std::uint64_t memory_values);

  /// Chooses blocks that fit `memory_values`, with no row longer than `widest`. Throws if there are none.
  Blocking(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest);

  [[nodiscard]] std::size_t a_values() const { return rows * stride(depth); }
  [[nodiscard]] std::size_t b_values() const { return depth * stride(cols); }
  [[nodiscard]] std::size_t c_values() const { return rows * stride(cols); }
  [[nodiscard]] std::size_t total_values() const {
    return a_slots * a_values() + b_slots * b_values() + c_slots * c_values();
  }

  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t depth = 0;
  /// Enough for all of B, if that fits.
  std::size_t b_slots = 2;
  /// Whether one block of C may hold several tiles that lie below one another.
  bool joins_tiles = false;

 private:
  bool keep_all_of_b(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest);
  void choose_square_blocks(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest);
  [[nodiscard]] std::size_t blocks_of_b(const TiledGemm& product) const;
};

/// Returns true if `lower` has the columns of `upper`, and starts in the row after it.
constexpr bool lies_below(const Tile& upper, const Tile& lower) {
  return lower.col == upper.col && lower.cols == upper.cols && lower.row == upper.row + upper.rows;
}

}  // namespace bsp::kernels::streaming
