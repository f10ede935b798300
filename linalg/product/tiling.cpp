#include "linalg/product/tiling.hpp"

#include <algorithm>
#include <cmath>

namespace bsp::linalg::product {
namespace {

/// Below this size the cost of handing a tile over and of writing it begins to show.
constexpr std::size_t small_tile_bytes = std::size_t{2} << 20;
/// B is packed again for every tile. With this many rows that takes 2% of the time, and 10% with the second figure.
constexpr std::size_t efficient_rows = 1024;
constexpr std::size_t tolerable_rows = 256;
/// Strassen's tiles end in one of this height, if the rows above it still fill a tile that can take every level.
constexpr std::size_t rows_after_strassen = 384;
constexpr std::size_t rows_for_every_level = 2048;
/// The rows that the kernels compute at a time.
constexpr std::size_t cpu_row_unit = 6;
constexpr std::size_t gpu_row_unit = 128;

}  // namespace

Tiling::Tiling(std::size_t cols, std::uint64_t memory_bytes, const ProductMethod& method, DeviceNeeds device)
    : has_gpu_(device.has_gpu) {
  if (cols == 0) return;
  const bool classic = method.algorithm == Algorithm::classic;
  const std::size_t entry_bytes = size_of(method.tile_type());
  const std::size_t entries = (classic ? std::min<std::size_t>(largest_tile_bytes, memory_bytes / 4)
                                       : std::min<std::size_t>(4 * largest_tile_bytes, memory_bytes / 2)) /
                              entry_bytes;
  const std::size_t widest =
      std::min(device.widest, classic ? entries / tolerable_rows
                                      : static_cast<std::size_t>(std::sqrt(2.0 * static_cast<double>(entries))));
  const std::size_t count = (cols + widest - 1) / widest;
  for (std::size_t panel = 0; panel < count; ++panel) panels_.push_back(io::split(cols, count, panel));
  const std::size_t width = panels_.front().size();
  most_rows_ = entries / width;
  if (!classic) return;
  row_unit_ = has_gpu_ ? gpu_row_unit : cpu_row_unit;
  const std::size_t small_rows =
      std::min(small_tile_bytes / entry_bytes / width, std::max(device.tallest, efficient_rows));
  // A GPU that is short of memory stacks tiles into near-square blocks, for which they must be much wider than tall.
  const std::size_t wanted_rows = device.widest < cols ? std::max(row_unit_, width / 8) : SIZE_MAX;
  most_rows_ = std::min({most_rows_, wanted_rows, std::max(efficient_rows, small_rows)}) / row_unit_ * row_unit_;
  least_rows_ = std::min(most_rows_, std::max(tolerable_rows, small_rows) / row_unit_ * row_unit_);
}

// Nothing hides the writing of the last tile, so it is small. Beside a GPU the writer sets the pace, so the
// first is small too, to give it work early.
std::size_t Tiling::next_height(std::size_t rows_done, std::size_t rows_left) const {
  if (least_rows_ == 0) {
    const bool is_tall = rows_done + rows_left >= rows_for_every_level + rows_after_strassen;
    const std::size_t last_rows = is_tall && most_rows_ >= efficient_rows ? rows_after_strassen : 0;
    if (rows_left <= last_rows) return rows_left;
    const std::size_t count = (rows_left - last_rows + most_rows_ - 1) / most_rows_;
    return (rows_left - last_rows + count - 1) / count;
  }
  if (rows_left < 2 * least_rows_ && rows_left <= most_rows_) return rows_left;
  if (has_gpu_ && rows_done == 0) return least_rows_;
  return std::min(most_rows_, std::max(least_rows_, (rows_left - least_rows_) / row_unit_ * row_unit_));
}

std::vector<kernels::Tile> Tiling::tiles(io::Range rows) const {
  std::vector<kernels::Tile> tiles;
  for (std::size_t row = rows.begin; row < rows.end && !panels_.empty(); row += tiles.back().rows) {
    for (const io::Range panel : panels_)
      tiles.push_back({row, panel.begin, next_height(row - rows.begin, rows.end - row), panel.size()});
  }
  // A GPU computes tiles together if each lies below the last, so it takes one panel after the other.
  if (has_gpu_) std::ranges::stable_sort(tiles, {}, &kernels::Tile::col);
  return tiles;
}

std::pair<std::size_t, kernels::Tile> Tiling::outline(std::size_t rows) const {
  if (rows == 0 || panels_.empty()) return {};
  std::size_t count = 0;
  std::size_t tallest = 0;
  for (std::size_t done = 0; done < rows; done += next_height(done, rows - done)) {
    count += panels_.size();
    tallest = std::max(tallest, next_height(done, rows - done));
  }
  return {count, {0, 0, tallest, panels_.front().size()}};
}

}  // namespace bsp::linalg::product
