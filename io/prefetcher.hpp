#pragma once

#include "io/storage.hpp"
#include "io/workers.hpp"

namespace bsp::io {

/// Loads blocks of a matrix in the background. If the cache cannot hold the matrix, it stays just ahead of the reader.
/// Threads may share it.
class Prefetcher {
 public:
  explicit Prefetcher(std::shared_ptr<const MatrixStorage> storage)
      : storage_(std::move(storage)), limit_(storage_->cache_limit()) {}

  /// Says what will be read, from its top down, and perhaps several times.
  void add(Block block);
  void note_read(Block block);

 private:
  void queue_up_to(std::size_t row);
  void load(Block band);

  std::shared_ptr<const MatrixStorage> storage_;
  std::optional<std::uint64_t> limit_;
  std::mutex mutex_;
  /// The latest block, the rows that are loaded at a time, and the rows that have been queued and read in this pass.
  Block plan_;
  std::size_t band_rows_ = 1;
  std::size_t queued_end_ = 0;
  std::size_t read_end_ = 0;
  bool has_failed_ = false;
  Workers worker_{1};
};

}  // namespace bsp::io
