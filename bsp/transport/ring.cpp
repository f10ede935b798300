#include "bsp/transport/ring.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>

#include "io/copy_bytes.hpp"

namespace bsp::transport {

namespace {

/// Processors fetch cache lines in pairs.
constexpr std::size_t slot_bytes = 128;
constexpr std::size_t word_bytes = sizeof(std::uint64_t);
/// In place of a record's size: the next record is at the start of the ring.
constexpr std::uint64_t wrap = UINT64_MAX;

constexpr std::size_t padded(std::size_t size) {
  return (word_bytes + size + slot_bytes - 1) / slot_bytes * slot_bytes;
}

}  // namespace

/// Positions count bytes from the ring's making, and never wrap.
struct Ring::Shared {
  alignas(slot_bytes) std::atomic<bool> writing;
  std::uint64_t written;
  /// The writers' last look at `read`, which spares them the reader's cache line.
  std::uint64_t known_read;
  alignas(slot_bytes) std::atomic<std::uint64_t> read;
  alignas(slot_bytes) std::atomic<std::uint32_t> sleeping;
  alignas(slot_bytes) std::array<std::byte, capacity> records;

  std::byte* at(std::uint64_t position) { return &records[position % capacity]; }
  std::atomic_ref<std::uint64_t> word(std::uint64_t position) {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(at(position)));
  }
};

io::File Ring::create() { return io::File::memory(sizeof(Shared)); }

Ring::Ring(const io::File& file)
    : mapping_(file, io::Mapping::Access::write), shared_(reinterpret_cast<Shared*>(mapping_.writable().data())) {
  if (mapping_.bytes().size() != sizeof(Shared)) throw std::runtime_error(file.name().string() + " is no ring");
}

bool Ring::try_push(std::span<const std::byte> first, std::span<const std::byte> second) {
  Shared& ring = *shared_;
  if (ring.writing.exchange(true, std::memory_order_acquire)) return false;
  const std::size_t size = first.size() + second.size();
  const std::uint64_t old_end = ring.written;
  const std::uint64_t start =
      old_end % capacity + padded(size) > capacity ? (old_end / capacity + 1) * capacity : old_end;
  const std::uint64_t end = start + padded(size);
  if (end + slot_bytes > ring.known_read + capacity) ring.known_read = ring.read.load(std::memory_order_acquire);
  const bool fits = end + slot_bytes <= ring.known_read + capacity;
  if (fits) {
    ring.word(end).store(0, std::memory_order_relaxed);
    io::copy_bytes(second, ring.at(start) + word_bytes + first.size());
    io::copy_bytes(first, ring.at(start) + word_bytes);
    ring.written = end;
    ring.word(start).store(size);
    if (start != old_end) ring.word(old_end).store(wrap);
    __builtin_prefetch(ring.at(end + padded(size)), 1);
  }
  ring.writing.store(false, std::memory_order_release);
  return fits;
}

bool Ring::claim_sleeper() { return shared_->sleeping != 0 && shared_->sleeping.exchange(0) != 0; }

void Ring::wake() { ::syscall(SYS_futex, &shared_->sleeping, FUTEX_WAKE, 1); }

std::span<const std::byte> Ring::front() {
  __builtin_prefetch(shared_->at(read_) + slot_bytes / 2);  // So that both lines of a small record come at once.
  const std::uint64_t size = shared_->word(read_);
  if (size == wrap && read_ % capacity != 0) {
    read_ = (read_ / capacity + 1) * capacity;
    return front();
  }
  if (size > capacity - read_ % capacity - word_bytes) throw std::runtime_error("a ring in shared memory is corrupt");
  return {shared_->at(read_) + word_bytes, size};
}

void Ring::pop() {
  read_ += padded(shared_->word(read_).load(std::memory_order_relaxed));
  shared_->read.store(read_, std::memory_order_release);
}

void Ring::sleep(std::chrono::microseconds patience) {
  const timespec time{patience.count() / 1'000'000, patience.count() % 1'000'000 * 1000};
  sleep_in([&] { ::syscall(SYS_futex, &shared_->sleeping, FUTEX_WAIT, 1, &time); });
}

void Ring::sleep_in(const std::function<void()>& wait) {
  shared_->sleeping = 1;
  if (front().empty()) wait();
  shared_->sleeping = 0;
}

}  // namespace bsp::transport
