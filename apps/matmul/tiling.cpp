#include "tiling.hpp"

#include <algorithm>
#include <cmath>

namespace matmul {
namespace {

constexpr std::size_t largest_tile_entries = std::size_t{8} << 20;
/// Below this size the cost of handing a tile over begins to show.
constexpr std::size_t small_tile_entries = std::size_t{256} << 10;
/// BLAS packs B again for every tile. With this many rows that takes 2% of the time, and 10% with the second figure.
constexpr std::size_t efficient_rows = 1024;
constexpr std::size_t tolerable_rows = 256;

}  // namespace

Tiling::Tiling(std::size_t cols, std::uint64_t memory_bytes, Algorithm algorithm) {
  if (cols == 0) return;
  const bool classic = algorithm == Algorithm::classic;
  const std::size_t entries = classic
                                  ? std::min<std::size_t>(largest_tile_entries, memory_bytes / 8 / sizeof(double))
                                  : std::min<std::size_t>(4 * largest_tile_entries, memory_bytes / 4 / sizeof(double));
  const std::size_t widest =
      classic ? entries / tolerable_rows : static_cast<std::size_t>(std::sqrt(2.0 * static_cast<double>(entries)));
  const std::size_t count = (cols + widest - 1) / widest;
  for (std::size_t panel = 0; panel < count; ++panel) panels_.push_back(bsp::io::split(cols, count, panel));
  const std::size_t width = panels_.front().size();
  most_rows_ = entries / width;
  if (!classic) return;
  most_rows_ = std::min(most_rows_, std::max(efficient_rows, small_tile_entries / width));
  least_rows_ = std::min(most_rows_, std::max(tolerable_rows, small_tile_entries / width));
}

// Nothing hides the writing of the last tile, so a classic one is small.
std::size_t Tiling::next_height(std::size_t rows_left) const {
  if (least_rows_ == 0) {
    const std::size_t count = (rows_left + most_rows_ - 1) / most_rows_;
    return (rows_left + count - 1) / count;
  }
  if (rows_left < 2 * least_rows_ && rows_left <= most_rows_) return rows_left;
  return std::min(most_rows_, std::max(least_rows_, rows_left - least_rows_));
}

std::vector<bsp::kernels::Tile> Tiling::tiles(bsp::io::Range rows) const {
  std::vector<bsp::kernels::Tile> tiles;
  for (; !rows.empty() && !panels_.empty(); rows.begin += tiles.back().rows) {
    for (const bsp::io::Range panel : panels_)
      tiles.push_back({rows.begin, panel.begin, next_height(rows.size()), panel.size()});
  }
  return tiles;
}

std::pair<std::size_t, bsp::kernels::Tile> Tiling::outline(std::size_t rows) const {
  if (rows == 0 || panels_.empty()) return {};
  std::size_t count = 0;
  for (std::size_t left = rows; left > 0; left -= next_height(left)) count += panels_.size();
  return {count, {0, 0, next_height(rows), panels_.front().size()}};
}

}  // namespace matmul
