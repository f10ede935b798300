/// \file
/// Memory for what grows with the number of edges. What exceeds the budget lies in mapped scratch files.
#pragma once

#include <bsp/peer.hpp>

namespace bsp::graph {

/// An array from an EdgeStore. Copies share its memory.
template <class T>
class EdgeArray : public std::span<T> {
 public:
  /// Makes an empty array.
  EdgeArray() = default;
  /// Refers to `values`, and keeps their `owner`.
  EdgeArray(std::shared_ptr<const void> owner, std::span<T> values) : std::span<T>(values), owner_(std::move(owner)) {}

  /// Returns the first `count` values as an immutable array that shares this memory.
  [[nodiscard]] Array<T> frozen(std::size_t count) const { return Array<T>::view_of(owner_, this->first(count)); }
  /// Returns all values in the same way.
  [[nodiscard]] Array<T> frozen() const { return frozen(this->size()); }

 private:
  std::shared_ptr<const void> owner_;
};

/// Divides a peer's budget between its vertices, which must fit in memory, and its edges, which need not.
class EdgeStore {
 public:
  /// Small pages take memory only as they fill, even if many places of an array fill at once. Huge ones are faster.
  enum class Pages : std::uint8_t { huge, small };

  /// Makes a store that has given out nothing.
  explicit EdgeStore(Peer& peer) : peer_(&peer) {}

  /// Returns `count` zeros. Throws InputError if they must go to a disk that is full.
  template <Plain T>
  [[nodiscard]] EdgeArray<T> allocate(std::size_t count, Pages pages = Pages::huge) {
    auto [owner, bytes] = allocate_bytes(count * sizeof(T), pages);
    return {std::move(owner), {static_cast<T*>(bytes), count}};
  }

  /// Says how many bytes the vertices take, which later arrays then leave to them.
  void reserve_for_vertices(std::uint64_t bytes) { for_vertices_ = bytes; }

 private:
  std::pair<std::shared_ptr<const void>, void*> allocate_bytes(std::size_t size, Pages pages);

  Peer* peer_;
  std::uint64_t for_vertices_ = 0;
  /// The arrays may outlive the store.
  std::shared_ptr<std::uint64_t> in_memory_ = std::make_shared<std::uint64_t>();
};

}  // namespace bsp::graph
