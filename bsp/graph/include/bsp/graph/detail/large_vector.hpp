#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

namespace bsp::graph::detail {

/// Asks for huge pages. With small ones, nearly every access to an array by vertex or by edge would miss the TLB.
template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  HugePageAllocator() = default;
  template <class U>
  explicit HugePageAllocator(const HugePageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    T* const items = std::allocator<T>().allocate(count);
    void* start = items;
    if (std::size_t bytes = count * sizeof(T); std::align(huge_page, huge_page, start, bytes) != nullptr)
      ::madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
    return items;
  }

  void deallocate(T* items, std::size_t count) { std::allocator<T>().deallocate(items, count); }

  bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace bsp::graph::detail
