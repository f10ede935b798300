#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <new>

#include <bsp/keys.hpp>
#include <bsp/stream.hpp>

#include "io/copy_bytes.hpp"
#include "io/mapping.hpp"

namespace bsp {
namespace detail {
namespace {

constexpr std::size_t alignment = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

/// It aligns the block by itself. Before version 2.38, glibc cannot reuse a freed aligned block for the next one of the
/// same size, and its heap fills with holes.
struct HeapStorage final : Storage {
  explicit HeapStorage(std::size_t size) : block(::operator new(size + alignment)) {
    void* start = block;
    std::size_t room = size + alignment;
    memory = static_cast<std::byte*>(std::align(alignment, size, start, room));
    prefer_huge_pages(memory, size);
  }
  HeapStorage(const HeapStorage&) = delete;
  HeapStorage& operator=(const HeapStorage&) = delete;
  ~HeapStorage() override { ::operator delete(block); }

  void* block;
  std::byte* memory;
};

/// Takes one allocation of the allocator's quickest kind, where HeapStorage takes two.
struct SmallStorage final : Storage {
  static constexpr std::size_t capacity = 256;

  std::array<std::byte, capacity + alignment> memory;
};

}  // namespace

Buffer<std::byte> heap_buffer(std::size_t size) {
  if (size <= SmallStorage::capacity) {
    auto storage = std::make_shared_for_overwrite<SmallStorage>();
    void* start = storage->memory.data();
    std::size_t room = storage->memory.size();
    std::align(alignment, size, start, room);
    return {std::move(storage), {static_cast<std::byte*>(start), size}};
  }
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  auto storage = std::make_shared<HeapStorage>(size);
  const std::span memory(storage->memory, size);
  return {std::move(storage), memory};
}

void prefer_huge_pages(void* memory, std::size_t size) {
  if (std::align(huge_page, huge_page, memory, size) != nullptr)
    ::madvise(memory, size - size % huge_page, MADV_HUGEPAGE);
}

void prepare_to_fill(void* memory, std::size_t size) {
  prefer_huge_pages(memory, size);
  const std::span all(static_cast<std::byte*>(memory), size);
  const std::size_t lead = std::min(size, huge_page - reinterpret_cast<std::uintptr_t>(memory) % huge_page);
  io::populate(all.first(lead));
  io::populate(all.last((size - lead) % huge_page));
}

std::byte* copy_evenly(std::span<const std::byte> from, std::byte* to) {
  constexpr std::size_t line = 64;
  for (; from.size() >= line; from = from.subspan(line), to += line) std::memcpy(to, from.data(), line);
  return io::copy_bytes(from, to);
}

std::uint64_t hash_bytes(const void* data, std::size_t size) { return XXH3_64bits(data, size); }

std::size_t Packet::weight() const {
  std::size_t total = body.size();
  for (const Bytes& attachment : attachments) total += attachment.size();
  return total;
}

}  // namespace detail

void Writer::attach(detail::Bytes bytes) {
  attached_bytes_ += bytes.size();
  attachments_.push_back(std::move(bytes));
}

void Writer::grow(std::size_t more) {
  constexpr std::size_t room_for_a_label = 64;
  const std::size_t capacity = std::max({next_capacity_, 2 * buffer_.size(), size_ + more + room_for_a_label});
  // A value that grows by many small writes would take a large buffer at each doubling, so it stays on the heap.
  const bool is_bulk = large_buffers_ != nullptr && more >= size_;
  auto larger = is_bulk ? large_buffers_->allocate(capacity) : detail::heap_buffer(capacity);
  io::copy_bytes(bytes(), larger.data());
  buffer_ = std::move(larger);
}

void Writer::clear() {
  size_ = 0;
  attached_bytes_ = 0;
  attachments_.clear();
}

detail::Packet Writer::take() {
  // A writer that filled one buffer is likely to fill the next, so that one starts as large, within reason.
  constexpr std::size_t largest_guess = std::size_t{256} << 10;
  next_capacity_ = std::clamp<std::size_t>(size_ > buffer_.size() / 2 ? buffer_.size() : size_, 256, largest_guess);
  detail::Packet packet{buffer_.freeze().slice(0, size_), std::move(attachments_)};
  clear();
  return packet;
}

const detail::Bytes& Reader::take_attachment() {
  if (attachments_.empty()) fail();
  return std::exchange(attachments_, attachments_.subspan(1)).front();
}

void Reader::fail() { throw DecodeError(); }

}  // namespace bsp
