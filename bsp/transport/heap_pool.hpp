#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include <bsp/array.hpp>

namespace bsp::transport {

/// Keeps a few large buffers for reuse, since the pages of a fresh one cost more than the bytes that fill them.
/// One thread at a time may use it; the buffers may be dropped on any.
class HeapPool {
 public:
  Buffer<std::byte> allocate(std::size_t size) {
    constexpr std::size_t least_pooled = std::size_t{1} << 20;
    constexpr std::size_t most_buffers = 4;
    if (size < least_pooled) return detail::heap_buffer(size);
    const auto serves = [&](const auto& slot) {
      return slot->idle && slot->memory.size() >= size && slot->memory.size() / 2 <= size;
    };
    auto found = std::ranges::find_if(slots_, serves);
    if (found == slots_.end()) {
      std::erase_if(slots_, [](const auto& slot) { return slot->idle.load(); });
      if (slots_.size() == most_buffers) return detail::heap_buffer(size);
      found = slots_.insert(slots_.end(), std::make_shared<Slot>(detail::heap_buffer(size)));
    }
    (*found)->idle = false;
    return {std::make_shared<Lease>(*found), std::span((*found)->memory).first(size)};
  }

 private:
  struct Slot {
    explicit Slot(Buffer<std::byte> buffer) : memory(std::move(buffer)) {}

    Buffer<std::byte> memory;
    std::atomic<bool> idle = false;
  };

  struct Lease final : detail::Storage {
    explicit Lease(std::shared_ptr<Slot> leased) : slot(std::move(leased)) {}
    ~Lease() override { slot->idle = true; }

    std::shared_ptr<Slot> slot;
  };

  std::vector<std::shared_ptr<Slot>> slots_;
};

}  // namespace bsp::transport
