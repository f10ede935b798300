#pragma once

#include <memory>
#include <vector>

#include <bsp/codec.hpp>

namespace bsp::graph {

namespace detail {

/// Returns `size` zeros in a mapping of their own. Throws std::bad_alloc.
void* map_pages(std::size_t size, bool are_huge);
void unmap_pages(void* start, std::size_t size);

template <class T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  HugePageAllocator() = default;
  template <class U>
  explicit HugePageAllocator(const HugePageAllocator<U>& /*other*/) {}

  /// A large array gets a mapping of its own. The heap would keep its pages after it has gone.
  T* allocate(std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>().allocate(count);
    return static_cast<T*>(map_pages(count * sizeof(T), true));
  }

  void deallocate(T* items, std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>().deallocate(items, count);
    unmap_pages(items, count * sizeof(T));
  }

  bool operator==(const HugePageAllocator&) const = default;

  static constexpr std::size_t least_mapped = std::size_t{1} << 20;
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
  static std::string name() { return "large<" + Codec<T>::name() + ">"; }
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
