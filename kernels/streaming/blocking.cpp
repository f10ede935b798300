#include "kernels/streaming/blocking.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "kernels/result.hpp"

namespace bsp::kernels::streaming {
namespace {

// Blocks of this size keep a large card busy, and leave enough of them to overlap with their copies.
constexpr std::size_t most_rows = 4096;
constexpr std::size_t most_cols = 32768;
constexpr std::size_t most_depth = 4096;
/// The kernels compute 128 rows at a time, so thinner blocks waste part of the card.
constexpr std::size_t least_rows = 128;

/// Returns the side of square blocks of C that leave a seventh of the memory for the slabs of A and B.
std::size_t square_side(std::uint64_t memory_values) {
  return static_cast<std::size_t>(std::sqrt(static_cast<double>(memory_values) * 6 / 7 / Blocking::c_slots));
}

std::size_t tallest_stack(const std::vector<Tile>& tiles) {
  std::size_t tallest = 0;
  for (std::size_t index = 0, height = 0; index < tiles.size(); ++index) {
    height = (index > 0 && lies_below(tiles[index - 1], tiles[index]) ? height : 0) + tiles[index].rows;
    tallest = std::max(tallest, height);
  }
  return tallest;
}

}  // namespace

std::size_t Blocking::widest_tile(GemmShape shape, std::uint64_t memory_values) {
  if (shape.k * stride(shape.n) <= memory_values / 4 * 3) return shape.n;
  // A product of few rows can have wider blocks than square ones.
  const std::size_t side = std::max<std::size_t>(16, square_side(memory_values));
  return std::min(shape.n, side * side / std::clamp<std::size_t>(shape.m, side / 4, side));
}

Blocking::Blocking(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest) {
  if (keep_all_of_b(product, memory_values, widest)) return;
  choose_square_blocks(product, memory_values, widest);
  b_slots = std::max(b_slots, std::min(blocks_of_b(product), b_slots + (memory_values - total_values()) / b_values()));
}

bool Blocking::keep_all_of_b(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest) {
  const std::size_t width = std::ranges::max(product.tiles, {}, &Tile::cols).cols;
  rows = std::min(most_rows, std::ranges::max(product.tiles, {}, &Tile::rows).rows);
  cols = even_step(width, std::min(most_cols, widest), 16);
  depth = even_step(product.a.cols, std::min(most_depth, widest), 16);
  b_slots = std::max<std::size_t>(2, blocks_of_b(product));
  while (total_values() > memory_values && rows > least_rows) rows = round_up(rows / 2, least_rows);
  return total_values() <= memory_values;
}

void Blocking::choose_square_blocks(const TiledGemm& product, std::uint64_t memory_values, std::size_t widest) {
  const std::size_t width = std::ranges::max(product.tiles, {}, &Tile::cols).cols;
  const std::size_t tile_height = std::ranges::max(product.tiles, {}, &Tile::rows).rows;
  const std::size_t stack_height = tallest_stack(product.tiles);
  const std::size_t deepest = std::clamp<std::size_t>(square_side(memory_values) / 256 * 16, 16, most_depth);
  depth = even_step(product.a.cols, std::min(deepest, widest), 16);
  b_slots = 2;
  rows = 0;
  double least_traffic = HUGE_VAL;
  for (std::size_t across = parts_of(width, widest); across <= parts_of(width, 16); across += across / 8 + 1) {
    const std::size_t block_cols = round_up(parts_of(width, across), 16);
    if (b_slots * depth * block_cols >= memory_values) continue;
    // A tile is handed over whole, so tiles can share a block only if the block is as wide as they are.
    const std::size_t height = across == 1 ? stack_height : tile_height;
    const std::size_t block_rows = std::min<std::size_t>(
        height, (memory_values - b_slots * depth * block_cols) / (c_slots * block_cols + a_slots * depth));
    if (block_rows == 0) continue;
    // The uploads of B and of A, for each multiplication.
    const double traffic = static_cast<double>(parts_of(height, block_rows)) / static_cast<double>(height) +
                           static_cast<double>(across) / static_cast<double>(width);
    if (traffic >= least_traffic) continue;
    least_traffic = traffic;
    rows = block_rows;
    cols = block_cols;
    joins_tiles = across == 1;
  }
  if (rows == 0) throw std::runtime_error("the device has too little free memory for even the smallest tiles");
}

std::size_t Blocking::blocks_of_b(const TiledGemm& product) const {
  std::set<std::pair<std::size_t, std::size_t>> panels;
  for (const Tile& tile : product.tiles) panels.emplace(tile.col, tile.cols);
  std::size_t blocks = 0;
  for (const auto& [first, width] : panels) blocks += parts_of(width, cols) * parts_of(product.a.cols, depth);
  return blocks;
}

}  // namespace bsp::kernels::streaming
