#include "linalg/product/plan.hpp"

#include <algorithm>
#include <limits>

namespace bsp::linalg::product {

namespace {

/// Shorter sums are not worth sharing, whatever the other sizes.
constexpr std::size_t least_layer_depth = 1024;

}  // namespace

Plan::Plan(Sizes sizes, int peers) : sizes_(sizes) {
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  for (int layers = 1; layers <= peers && (layers == 1 || sizes.k / layers >= least_layer_depth); ++layers) {
    for (int cols = 1; cols * layers <= peers; ++cols) {
      if (peers % (cols * layers) != 0) continue;
      grid_ = {peers / (cols * layers), cols, layers};
      if (const double found = cost(); found < least) {
        least = found;
        best = grid_;
      }
    }
  }
  grid_ = best;
}

Part Plan::part(int peer) const {
  const Grid place{peer / grid_.layer / grid_.col, peer / grid_.layer % grid_.col, peer % grid_.layer};
  return {place, io::split(sizes_.m, grid_.row, place.row), io::split(sizes_.n, grid_.col, place.col),
          io::split(sizes_.k, grid_.layer, place.layer)};
}

Load Plan::load(int peer, EntryBytes bytes) const {
  const Part mine = part(peer);
  const auto rows = static_cast<double>(mine.rows.size());
  const auto cols = static_cast<double>(mine.cols.size());
  const auto inner = static_cast<double>(mine.inner.size());
  const double block_bytes = static_cast<double>(bytes.c) * rows * cols;
  return {2 * rows * cols * inner,
          block_bytes == 0 ? 0 : (static_cast<double>(bytes.a) * rows + static_cast<double>(bytes.b) * cols) * inner,
          grid_.layer == 1 ? 0 : block_bytes, block_bytes / grid_.layer};
}

/// The time of the largest part, at the rates of an ordinary core, disk and network.
double Plan::cost() const {
  const Load largest = load(0);
  // A block that is narrower than C takes a write for each of its rows.
  const double writes = grid_.col == 1 ? 0 : static_cast<double>(part(0).rows.size()) * std::min(grid_.col, 2);
  return largest.operations / 40e9 + largest.bytes_read / 2e9 + largest.bytes_sent / 0.5e9 + writes * 1e-6;
}

}  // namespace bsp::linalg::product
