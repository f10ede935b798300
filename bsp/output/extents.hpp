#pragma once

#include <vector>

#include <bsp/io/matrix.hpp>

#include "io/store/store.hpp"

namespace bsp::output {

/// Cuts the row-major bytes of a matrix into the parts of an upload. The last extent is the master's to upload, since
/// a footer may follow it.
class Extents {
 public:
  explicit Extents(io::MatrixSpec spec)
      : cols_(spec.shape.cols),
        entry_bytes_(size_of(spec.type)),
        all_bytes_(spec.shape.rows * cols_ * entry_bytes_),
        extent_bytes_(io::part_bytes_for(all_bytes_)) {}

  [[nodiscard]] std::size_t count() const { return (all_bytes_ + extent_bytes_ - 1) / extent_bytes_; }
  [[nodiscard]] std::size_t at(std::uint64_t offset) const { return offset / extent_bytes_; }
  [[nodiscard]] io::Range bytes_of(std::size_t extent) const {
    return {extent * extent_bytes_, std::min(all_bytes_, (extent + 1) * extent_bytes_)};
  }

  /// Returns the entries of an extent: the rest of a row, whole rows, and the start of a row.
  [[nodiscard]] std::vector<io::Block> blocks_of(std::size_t extent) const {
    std::vector<io::Block> blocks;
    const std::size_t end = bytes_of(extent).end / entry_bytes_;
    for (std::size_t entry = bytes_of(extent).begin / entry_bytes_; entry < end; entry += blocks.back().size()) {
      const std::size_t row = entry / cols_;
      const std::size_t col = entry % cols_;
      const std::size_t rows = col == 0 ? std::max<std::size_t>((end - entry) / cols_, 1) : 1;
      blocks.push_back({{row, row + rows}, {col, std::min(cols_, col + end - entry)}});
    }
    return blocks;
  }

 private:
  std::size_t cols_;
  std::size_t entry_bytes_;
  std::uint64_t all_bytes_;
  std::uint64_t extent_bytes_;
};

}  // namespace bsp::output
