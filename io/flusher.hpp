#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "io/file.hpp"

namespace bsp::io {

/// Syncs a file in the background while it is being written, so that the last sync has little left to do.
/// Starting write-back is not enough: a disk with a cache of its own keeps the data until it is told to flush.
class Flusher {
 public:
  explicit Flusher(const File& file) : file_(&file) {}

  /// Says that a range will not change again. Threads may call it at once.
  void settled(std::uint64_t offset, std::uint64_t size);

  /// Waits until the whole file is on disk. Throws std::system_error if this sync or an earlier one failed.
  void finish();

 private:
  void flush_until(const std::stop_token& stop);

  const File* file_;
  std::mutex mutex_;
  std::condition_variable_any work_;
  std::uint64_t unflushed_ = 0;
  /// The kernel reports a write error once, to whichever sync comes first.
  int error_ = 0;
  std::jthread thread_;
};

}  // namespace bsp::io
