#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "io/mapping.hpp"

namespace bsp::io {

/// For how long a reader needs what it asks for.
enum class Keep : std::uint8_t {
  /// As long as the file exists.
  for_good,
  /// As long as it has the Lease. After that the bytes stay while the cache has room.
  while_held,
  /// The same, but they are being decoded into another cache, so they go as soon as the lease ends.
  until_decoded,
};

/// Keeps bytes in a cache. It is null if they cannot go anyway, and it must not outlive what has returned it.
using Lease = std::shared_ptr<const void>;

/// A sparse file that is filled on demand, a chunk at a time, by whichever thread or process first needs the chunk.
///
/// A word behind the contents says for each chunk whether it is done and who holds it. A lock on that word lets one
/// thread fill the chunk. The system releases the lock of a process that dies, and the next one fills the chunk again.
/// Past a limit, the chunks that nobody holds and that have gone unused for longest make room.
class SharedChunks {
 public:
  /// Returns where the bytes of one chunk lie.
  using Places = std::function<std::vector<Range>(std::size_t chunk)>;

  /// `file` is writable, and is empty or holds another process's work on the same contents. Without `places` no chunk
  /// ever goes. `most_bytes` is the limit for a file on disk, and with 0 it is a third of the free space.
  SharedChunks(File file, std::uint64_t bytes, std::size_t chunks, Places places = nullptr,
               std::uint64_t most_bytes = 0);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.writable().first(size_); }
  /// Returns the limit, or nothing if all chunks fit.
  [[nodiscard]] std::optional<std::uint64_t> limit() const { return limit_; }

  /// Returns true if all of `chunks` are done. That stays true only for those that the caller holds.
  [[nodiscard]] bool has(Range chunks) const;
  /// Keeps the chunks of `runs` from going, once they are done.
  [[nodiscard]] Lease hold(std::vector<Range> runs, Keep keep) const;

  /// Returns once all chunks of `runs` have been done. It calls `fill` for those that nobody has filled, on up to
  /// `threads` threads, and with no more than one run at a time. If `fill` throws, its chunks stay undone.
  void complete(std::span<const Range> runs, int threads, const std::function<void(Range chunks)>& fill) const;

  /// Takes the pages for bytes that are about to be filled. Throws InputError if the disk lacks the room.
  void claim(Range bytes) const;

 private:
  class Hold;

  void fill_gaps(Range run, const std::function<void(Range)>& fill) const;
  void make_room() const;
  /// Frees those of `chunks` that nobody holds.
  void evict(Range chunks) const;
  [[nodiscard]] std::uint64_t bytes_in(Range chunks) const;

  /// The words behind the contents: these two, and then one for each chunk.
  [[nodiscard]] std::atomic_ref<std::uint64_t> bytes_taken() const { return word(0); }
  [[nodiscard]] std::atomic_ref<std::uint64_t> clock() const { return word(1); }
  [[nodiscard]] std::atomic_ref<std::uint64_t> state(std::size_t chunk) const { return word(2 + chunk); }
  [[nodiscard]] std::atomic_ref<std::uint64_t> word(std::size_t number) const;

  File file_;
  std::uint64_t size_;
  std::size_t chunks_;
  Places places_;
  bool is_in_memory_;
  std::optional<std::uint64_t> limit_;
  Mapping mapping_;
};

}  // namespace bsp::io
