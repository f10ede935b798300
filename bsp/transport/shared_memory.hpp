// Large arrays cross a host as handles to pooled shared memory.
//
// A segment is a memfd, which has no name: other users cannot reach it, and it cannot outlive its job. Other processes
// open it through its owner's /proc entry. A count of its users lies in the segment itself, so that a receiver gives it
// back by dropping its array, with no frame in reply.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <bsp/array.hpp>

namespace bsp::transport {

struct SegmentHandle {
  std::int32_t owner_pid = 0;
  std::int32_t fd = 0;
  /// Tells the segments of one owner apart, since descriptors are reused.
  std::uint64_t serial = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

class Segment;

/// One process's own segments, and its mappings of other processes'. One thread at a time may use it; the arrays that
/// it gives out may be dropped on any thread, and may outlive it.
class SharedMemory {
 public:
  /// The pool keeps no more than `limit_bytes`, in use and idle together.
  explicit SharedMemory(std::uint64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  enum class Pages : std::uint8_t {
    huge,
    /// For a segment of which each of many processes reads a little. Each would otherwise map 2 MiB at a touch.
    small,
  };

  /// Nothing if the limit or the system leaves no room.
  std::optional<Buffer<std::byte>> allocate(std::size_t size, Pages pages = Pages::huge);

  /// A handle that keeps `bytes` alive until one `adopt` has taken it, or nothing if they are not in a segment.
  static std::optional<SegmentHandle> lend(const detail::Bytes& bytes);
  static bool holds(const detail::Bytes& bytes);
  /// Stops `bytes` from counting as this process's memory, if they are in a segment. They can still be read.
  static void page_out(const detail::Bytes& bytes);

  /// Maps what a handle names. Throws std::runtime_error if its owner is gone.
  detail::Bytes adopt(const SegmentHandle& handle);

 private:
  bool make_room(std::size_t capacity, Pages pages);

  std::uint64_t limit_bytes_;
  std::uint64_t pooled_bytes_ = 0;
  std::uint64_t next_serial_ = 0;
  std::vector<std::shared_ptr<Segment>> own_;
  std::map<std::pair<std::int32_t, std::uint64_t>, std::shared_ptr<Segment>> adopted_;
};

}  // namespace bsp::transport
