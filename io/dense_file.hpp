#pragma once

#include <optional>
#include <thread>

#include "io/mapping.hpp"

namespace bsp::io {

/// A file of known size that is filled at any offsets, in the way that is fastest on its file system.
/// Threads may write different ranges at once.
class DenseFile {
 public:
  /// A direct write starts and ends on a multiple of this, both in the file and in memory.
  static constexpr std::size_t direct_alignment = 4096;

  /// Gives `file`, which must outlive this object, its size. `threads` is how many will write at once. With
  /// `may_bypass_cache`, write_direct() is offered where the file system has O_DIRECT.
  /// Throws InputError if the disk lacks the room.
  DenseFile(const File& file, std::uint64_t size, int threads, bool may_bypass_cache);

  /// Writes through the page cache.
  void write(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Sends the bytes from memory straight to the disk, which saves a copy and the cost of fresh pages.
  /// Returns false, and the caller must use write(), if the range is not aligned or the file system refuses.
  [[nodiscard]] bool write_direct(std::uint64_t offset, std::span<const std::byte> bytes) const;

 private:
  void populate_until(const std::stop_token& stop, int threads) const;

  const File* file_;
  std::optional<File> direct_;
  Mapping mapping_;
  bool stores_to_mapping_ = false;
  /// Set for a result that stays in memory. Huge pages are quicker to take and to free, and for its reader to map.
  bool takes_huge_pages_ = false;
  /// Gives a file in memory its pages while the first values are still being computed.
  std::jthread populator_;
};

}  // namespace bsp::io
