#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

#include <bsp/codec.hpp>

namespace bsp::graph {

namespace detail {

template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  HugePageAllocator() = default;
  template <class U>
  explicit HugePageAllocator(const HugePageAllocator<U>& /*other*/) {}

  /// A large array gets a mapping of its own. The heap would keep its pages after it has gone.
  T* allocate(std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>().allocate(count);
    void* const items = ::mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (items == MAP_FAILED) throw std::bad_alloc();
    ::madvise(items, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(items);
  }

  void deallocate(T* items, std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>().deallocate(items, count);
    ::munmap(items, count * sizeof(T));
  }

  bool operator==(const HugePageAllocator&) const = default;

  static constexpr std::size_t least_mapped = std::size_t{2} << 20;
};

}  // namespace detail

/// A vector in huge pages, for a value of each vertex. With small pages, nearly every step along an edge would miss the
/// TLB.
template <class T>
using LargeVector = std::vector<T, detail::HugePageAllocator<T>>;

}  // namespace bsp::graph

/// \cond
template <bsp::Plain T>
struct bsp::Codec<bsp::graph::LargeVector<T>> {
  static std::string name() { return "large<" + bsp::detail::stored_name<T>() + ">"; }
  static void encode(Writer& out, const graph::LargeVector<T>& values) {
    out.write_size(values.size());
    out.write_bytes(values.data(), values.size() * sizeof(T));
  }
  static void decode(Reader& in, graph::LargeVector<T>& values) {
    const auto bytes = in.take_bytes(in.read_size(), sizeof(T));
    values.resize(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
  }
};
/// \endcond
