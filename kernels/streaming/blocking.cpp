#include "kernels/streaming/blocking.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace bsp::kernels::streaming {
namespace {

// Blocks of this size keep a large card busy, and leave enough of them to overlap with their copies.
constexpr std::size_t most_rows = 4096;
constexpr std::size_t most_cols = 16384;
constexpr std::size_t most_depth = 4096;

std::size_t parts(std::size_t size, std::size_t part) { return (size + part - 1) / part; }

}  // namespace

Blocking::Blocking(const Product& product, std::uint64_t memory_values, std::size_t widest)
    : rows(std::min(most_rows, std::ranges::max(product.tiles, {}, &Tile::rows).rows)),
      cols(std::min({most_cols, widest, std::ranges::max(product.tiles, {}, &Tile::cols).cols})),
      depth(std::min({most_depth, widest, product.a.cols})) {
  while (total_values() > memory_values) {
    std::size_t& longest =
        *std::max({&depth, &cols, &rows}, [](const std::size_t* a, const std::size_t* b) { return *a < *b; });
    if (longest <= 16) throw std::runtime_error("the device has too little free memory for even the smallest tiles");
    longest = stride(longest / 2);
  }

  std::set<std::pair<std::size_t, std::size_t>> panels;
  for (const Tile& tile : product.tiles) panels.emplace(tile.col, tile.cols);
  std::size_t b_blocks = 0;
  for (const auto& [first, width] : panels) b_blocks += parts(width, cols) * parts(product.a.cols, depth);
  b_slots = std::max(b_slots, std::min(b_blocks, b_slots + (memory_values - total_values()) / b_values()));
}

}  // namespace bsp::kernels::streaming
