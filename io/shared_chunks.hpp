#pragma once

#include <functional>

#include "io/mapping.hpp"

namespace bsp::io {

/// A sparse file that is filled on demand, a chunk at a time, by whichever thread or process first needs the chunk.
///
/// A mark behind the contents says which chunks are done, and a lock on the mark lets one thread fill each. The system
/// releases the lock of a process that dies, and the next one fills the chunk again.
class SharedChunks {
 public:
  /// `file` is writable, and is empty or holds another process's work on the same contents.
  SharedChunks(File file, std::uint64_t bytes, std::size_t chunks);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return mapping_.writable().first(size_); }

  /// Returns true if all of `chunks` are done.
  [[nodiscard]] bool has(Range chunks) const;

  /// Returns once all chunks of `runs` are done. It calls `fill` for those that nobody has filled, on up to `threads`
  /// threads, and with no more than one run at a time. If `fill` throws, its chunks stay undone.
  void complete(std::span<const Range> runs, int threads, const std::function<void(Range chunks)>& fill) const;

  /// Takes the pages for bytes that are about to be filled. Throws InputError if the disk lacks the room.
  void claim(Range bytes) const;
  /// Frees the pages of chunks that nobody is reading or will read, and marks them as undone.
  void drop(Range chunks, Range bytes) const;

 private:
  void fill_gaps(Range run, const std::function<void(Range)>& fill) const;
  [[nodiscard]] bool is_done(std::size_t chunk) const;
  void mark(Range chunks, bool is_done) const;

  File file_;
  std::uint64_t size_;
  bool is_in_memory_;
  Mapping mapping_;
};

}  // namespace bsp::io
