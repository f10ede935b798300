#pragma once

#include <cstdint>
#include <vector>

#include <bsp/io/shape.hpp>
#include <bsp/linalg/matmul.hpp>

namespace bsp::linalg::product {

/// What the peers' devices need of the tiles. Peers that share a block of C, or a panel of B, must agree on it.
struct DeviceNeeds {
  bool has_gpu = false;
  /// See Device::widest_tile().
  std::size_t widest = SIZE_MAX;
  /// Bounds the rows of A that a tile needs, while they are still arriving. No tile is made too short to be efficient.
  std::size_t tallest = SIZE_MAX;
};

/// How a peer's block of C is cut into tiles. Each tile is one call of the kernel, and one write to the master.
class Tiling {
 public:
  static constexpr std::size_t largest_tile_bytes = std::size_t{64} << 20;

  /// A tile takes a quarter of `memory_bytes` at most, since several are being computed, checked and written at once.
  /// For Strassen's algorithm tiles are as large and as square as half of it allows.
  Tiling(std::size_t cols, std::uint64_t memory_bytes, const ProductMethod& method = {}, DeviceNeeds device = {});

  /// The ranges of columns that tiles have. There is one, unless C is very wide or B does not fit on a GPU.
  [[nodiscard]] const std::vector<io::Range>& panels() const { return panels_; }
  /// The tiles of one peer's rows, in the order to compute them.
  [[nodiscard]] std::vector<kernels::Tile> tiles(io::Range rows) const;

  /// How many tiles that many rows make, and the largest.
  [[nodiscard]] std::pair<std::size_t, kernels::Tile> outline(std::size_t rows) const;

 private:
  [[nodiscard]] std::size_t next_height(std::size_t rows_done, std::size_t rows_left) const;

  bool has_gpu_;
  std::vector<io::Range> panels_;
  std::size_t most_rows_ = 1;
  /// Zero for Strassen's algorithm, whose tiles are equally tall but for the last.
  std::size_t least_rows_ = 0;
  /// Every tile but the last has a multiple of this many rows, so that the kernels compute none in vain.
  std::size_t row_unit_ = 1;
};

inline io::Block block_of(const kernels::Tile& tile) {
  return {{tile.row, tile.row + tile.rows}, {tile.col, tile.col + tile.cols}};
}

}  // namespace bsp::linalg::product
