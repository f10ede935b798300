#include <bsp/graph/edge_store.hpp>
#include <bsp/graph/large_vector.hpp>

namespace bsp::graph {

std::pair<std::shared_ptr<const void>, void*> EdgeStore::allocate_bytes(std::size_t size, Pages pages) {
  if (size == 0) return {};
  // Batches on their way between the peers take the fixed part. The vertices count twice, since more are found while
  // the first edges are already held.
  constexpr std::uint64_t for_batches = std::uint64_t{16} << 20;
  constexpr std::size_t least_for_a_file = std::size_t{64} << 10;
  if (size >= least_for_a_file && *in_memory_ + size + 2 * for_vertices_ + for_batches > peer_->memory()) {
    const auto file = std::make_shared<Buffer<std::byte>>(peer_->allocate_on_disk(size));
    peer_->counter("graph.bytes.on.disk") += static_cast<std::int64_t>(size);
    return {file, file->data()};
  }
  void* const bytes = detail::map_pages(size, pages == Pages::huge);
  *in_memory_ += size;
  const auto release = [size, in_memory = in_memory_](void* start) {
    detail::unmap_pages(start, size);
    *in_memory -= size;
  };
  return {std::shared_ptr<void>(bytes, release), bytes};
}

}  // namespace bsp::graph
