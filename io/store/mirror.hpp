#pragma once

#include <atomic>

#include "io/shared_chunks.hpp"
#include "io/store/store.hpp"

namespace bsp::io {

/// A host's copy of some objects, which holds only the ranges that have been asked for. All processes of a job on the
/// host share it, so each range is fetched once. Threads may share it too.
class Mirror {
 public:
  /// `objects` are in the order of their paths. See SharedChunks for what `file` must be, and for `most_bytes`.
  Mirror(std::shared_ptr<Store> store, std::vector<Object> objects, File file, std::uint64_t most_bytes);

  [[nodiscard]] const std::vector<Object>& objects() const { return objects_; }
  [[nodiscard]] const File& file() const { return blocks_.file(); }
  /// Returns where the bytes of an object lie, once they have been fetched.
  [[nodiscard]] std::span<const std::byte> place(std::size_t object) const;

  /// Returns once these ranges of an object are in place. They are in ascending order. Throws what the store throws.
  [[nodiscard]] Lease fetch(std::size_t object, std::span<const Range> ranges, Keep keep) const;
  [[nodiscard]] std::optional<std::uint64_t> limit() const { return blocks_.limit(); }

  /// Returns what all mirrors of this process have fetched so far.
  static std::uint64_t bytes_fetched();

 private:
  [[nodiscard]] Range blocks_of(std::size_t object, Range bytes) const;
  [[nodiscard]] std::size_t blocks_to_read_ahead(Range missing) const;

  std::shared_ptr<Store> store_;
  std::vector<Object> objects_;
  /// Each object starts on a block of its own. There is one more entry, for the end.
  std::vector<std::size_t> first_blocks_;
  SharedChunks blocks_;
  /// The ends of the latest run of blocks that were fetched one after the other.
  mutable std::atomic<std::size_t> streak_begin_ = 0;
  mutable std::atomic<std::size_t> streak_end_ = 0;
};

}  // namespace bsp::io
