#pragma once

#include <cstdint>
#include <vector>

#include <bsp/io/shape.hpp>
#include <bsp/kernels/matrix_view.hpp>

namespace matmul {

enum class Algorithm : std::uint8_t { classic, strassen };

/// How a peer's block of C is cut into tiles. Each tile is one call of the kernel, and one write to the master.
class Tiling {
 public:
  /// A tile takes an eighth of the memory at most, since several are being computed, checked and written at once.
  /// For Strassen's algorithm tiles are as large and as square as a quarter of it allows.
  Tiling(std::size_t cols, std::uint64_t memory_bytes, Algorithm algorithm = Algorithm::classic);

  /// The ranges of columns that tiles have. There is one, unless C is very wide.
  [[nodiscard]] const std::vector<bsp::io::Range>& panels() const { return panels_; }
  /// The tiles of one peer's rows, in the order to compute them.
  [[nodiscard]] std::vector<bsp::kernels::Tile> tiles(bsp::io::Range rows) const;

  /// How many tiles that many rows make, and the largest.
  [[nodiscard]] std::pair<std::size_t, bsp::kernels::Tile> outline(std::size_t rows) const;

 private:
  [[nodiscard]] std::size_t next_height(std::size_t rows_left) const;
  std::vector<bsp::io::Range> panels_;
  std::size_t most_rows_ = 1;
  /// Zero for tiles of equal height.
  std::size_t least_rows_ = 0;
};

inline bsp::io::Block block_of(const bsp::kernels::Tile& tile) {
  return {{tile.row, tile.row + tile.rows}, {tile.col, tile.col + tile.cols}};
}

}  // namespace matmul
