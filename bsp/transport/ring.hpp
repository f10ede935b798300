// A queue of records in shared memory, with many writers and one reader.
//
// The reader watches the first word of the next record, and nothing else, so a small record costs it only the cache
// lines that the record itself lies in. A writer clears the word behind its record before it publishes its own.
#pragma once

#include <chrono>
#include <functional>
#include <span>

#include "io/mapping.hpp"

namespace bsp::transport {

class Ring {
 public:
  static constexpr std::size_t capacity = std::size_t{1} << 20;

  /// A nameless file that holds an empty ring.
  static io::File create();
  explicit Ring(const io::File& file);

  /// Writes the two parts as one record. Returns false if there is no room, or another writer is at work. A record
  /// must be smaller than a third of the capacity.
  bool try_push(std::span<const std::byte> first, std::span<const std::byte> second);
  /// Call it after a push. Returns true if the reader is asleep, and this writer is the one that must wake it.
  [[nodiscard]] bool claim_sleeper();
  /// Wakes a reader that is in sleep().
  void wake();

  /// The oldest record, or an empty span.
  std::span<const std::byte> front();
  void pop();
  /// Returns when a record may have come, or when the time is up.
  void sleep(std::chrono::microseconds patience);
  /// Calls `wait` unless a record is there. The writers must know how to end that wait.
  void sleep_in(const std::function<void()>& wait);

 private:
  struct Shared;

  io::Mapping mapping_;
  Shared* shared_;
  /// The reader's position.
  std::uint64_t read_ = 0;
};

}  // namespace bsp::transport
