// The memory in which a peer folds and sorts messages, and the scratch files that take what does not fit.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include <bsp/array.hpp>

namespace bsp::io {
class File;
}

namespace bsp::detail {

/// One peer's tables and sorts share it. Threads may share it too.
struct Workspace {
  Workspace(std::uint64_t bytes, std::filesystem::path directory) : limit(bytes), scratch_dir(std::move(directory)) {}

  const std::uint64_t limit;
  const std::filesystem::path scratch_dir;
  std::atomic<std::uint64_t> reserved = 0;
  std::atomic<std::uint64_t> bytes_spilled = 0;
};

/// The part of a workspace that one table or sort holds. It is given back on destruction.
class Reservation {
 public:
  /// Tables leave a quarter of the workspace free, because what overflows them has to be sorted. A sort always gets a
  /// little memory, even from a full workspace, so that it can go on.
  enum class Use : std::uint8_t { table, sort };

  Reservation(std::shared_ptr<Workspace> workspace, Use use) : workspace_(std::move(workspace)), use_(use) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  /// Returns true if the reservation is at least `bytes`, or could be raised to that.
  [[nodiscard]] bool covers(std::size_t bytes) { return bytes <= bytes_ || raise_to(bytes); }
  void release();

  [[nodiscard]] const std::shared_ptr<Workspace>& workspace() const { return workspace_; }

 private:
  bool raise_to(std::size_t bytes);

  std::shared_ptr<Workspace> workspace_;
  Use use_;
  std::size_t bytes_ = 0;
};

/// A nameless scratch file, which is created at the first write. Its calls throw std::runtime_error if the scratch
/// directory is missing or full.
class SpillFile {
 public:
  explicit SpillFile(std::shared_ptr<Workspace> workspace) : workspace_(std::move(workspace)) {}

  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// Gives the space of a range back to the disk. Its bytes must not be read again.
  void discard(std::uint64_t offset, std::uint64_t size) const;
  /// Maps all that has been written. The kernel can drop the pages at any time, so they do not count as memory.
  [[nodiscard]] Bytes map() const;

 private:
  std::shared_ptr<Workspace> workspace_;
  std::shared_ptr<io::File> file_;
};

}  // namespace bsp::detail
