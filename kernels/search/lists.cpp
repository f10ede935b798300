#include <algorithm>
#include <thread>

#include <bsp/kernels/search.hpp>

#include "kernels/search/heap.hpp"

namespace bsp::kernels {

NeighbourLists::NeighbourLists(std::size_t first, std::size_t count, std::size_t k)
    : first_(first), k_(k), entries_(count * k), limits_(count), locks_(count) {
  if (k == 0) throw std::invalid_argument("a list of neighbours has at least one place");
  for (std::atomic<double>& limit : limits_) limit.store(Neighbour{}.key, std::memory_order_relaxed);
}

bool NeighbourLists::offer(std::size_t query, Neighbour neighbour) {
  if (neighbour.key > limit(query)) return false;
  const std::size_t index = query - first_;
  while (locks_[index].test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  Neighbour* const heap = &entries_[index * k_];
  const bool is_nearer = search::offer_to_heap(heap, k_, neighbour);
  limits_[index].store(heap[0].key, std::memory_order_relaxed);
  locks_[index].clear(std::memory_order_release);
  return is_nearer;
}

std::span<Neighbour> NeighbourLists::finish(std::size_t query) {
  const std::span list(&entries_[(query - first_) * k_], k_);
  std::ranges::sort(list);
  return list;
}

}  // namespace bsp::kernels
