// A list of neighbours is a heap with its farthest entry on top. This keeps to C++17 for the device code.
#pragma once

#include "kernels/search/key.hpp"

namespace bsp::kernels::search {

/// Puts `entry`, which has a key and an id, in place of the top if it is nearer, and returns whether it was.
template <class Entry>
BSP_ON_BOTH_SIDES bool offer_to_heap(Entry* heap, std::size_t size, Entry entry) {
  const auto is_nearer = [](const Entry& one, const Entry& other) {
    return one.key < other.key || (one.key == other.key && one.id < other.id);
  };
  if (!is_nearer(entry, heap[0])) return false;
  std::size_t place = 0;
  for (std::size_t child = 1; child < size; place = child, child = 2 * child + 1) {
    if (child + 1 < size && is_nearer(heap[child], heap[child + 1])) ++child;
    if (is_nearer(heap[child], entry)) break;
    heap[place] = heap[child];
  }
  heap[place] = entry;
  return true;
}

}  // namespace bsp::kernels::search
