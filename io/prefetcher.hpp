#pragma once

#include "io/storage.hpp"
#include "io/workers.hpp"

namespace bsp::io {

/// Loads blocks of a matrix in the background, in the order in which they were asked for.
class Prefetcher {
 public:
  explicit Prefetcher(std::shared_ptr<const MatrixStorage> storage) : storage_(std::move(storage)) {}

  /// Threads may call it at once.
  void add(Block block) {
    if (block.size() == 0) return;
    const ConstMatrixRef entries = storage_->entries();
    // The rows of a matrix that is stored by columns come all at once, or each would take a request for every column.
    const std::size_t band =
        entries.by_columns ? block.rows.size() : band_bytes / size_of(entries.type) / block.cols.size() + 1;
    for (std::size_t row = block.rows.begin; row < block.rows.end; row += band)
      worker_.add([this, rows = intersection(block.rows, {row, row + band}), block] { load({rows, block.cols}); });
  }

 private:
  /// A band keeps all requests to a store busy, and the destructor has to wait for no more than one.
  static constexpr std::size_t band_bytes = std::size_t{64} << 20;

  void load(Block band) {
    try {
      if (!has_failed_) storage_->fetch(band);
    } catch (const std::exception&) {
      has_failed_ = true;  // Whoever needs these entries will meet the same error, and can report it.
    }
  }

  std::shared_ptr<const MatrixStorage> storage_;
  bool has_failed_ = false;
  Workers worker_{1};
};

}  // namespace bsp::io
