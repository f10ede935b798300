#pragma once

#include <cstddef>

#include <bsp/codec.hpp>

namespace bsp::detail {

/// Estimates the memory that `value` owns beyond its own size. A type with a codec of its own is taken to own as much
/// as it encodes to.
template <class T>
std::size_t heap_bytes(const T& value) {
  // The allocator's header and rounding, and the links of a node in a tree.
  constexpr std::size_t per_block = 16;
  constexpr std::size_t per_node = 48;
  std::size_t bytes = 0;
  if constexpr (std::is_trivially_copyable_v<T>) {
    return bytes;
  } else if constexpr (std::same_as<T, std::string>) {
    if (value.capacity() > std::string().capacity()) bytes = value.capacity() + per_block;
  } else if constexpr (Composite<T>) {
    for_each_field(value, [&](const auto& field) { bytes += heap_bytes(field); });
  } else if constexpr (is_a<T, std::vector>) {
    using Item = typename T::value_type;
    bytes = value.capacity() * sizeof(Item) + per_block;
    if constexpr (!std::is_trivially_copyable_v<Item>) {
      for (const Item& item : value) bytes += heap_bytes(item);
    }
  } else if constexpr (is_a<T, std::map>) {
    for (const auto& entry : value)
      bytes += per_node + sizeof entry + heap_bytes(entry.first) + heap_bytes(entry.second);
  } else if constexpr (is_a<T, std::optional>) {
    if (value) bytes = heap_bytes(*value);
  } else if constexpr (is_a<T, Array>) {
    bytes = value.size() * sizeof(typename T::value_type) + per_node + per_block;
  } else {
    thread_local Writer encoded;
    encoded.write(value);
    bytes = encoded.weight() + per_block;
    encoded.clear();
  }
  return bytes;
}

}  // namespace bsp::detail
