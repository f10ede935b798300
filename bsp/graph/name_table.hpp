// Giving ids to vertices that have names.
#pragma once

#include <bsp/graph/ids.hpp>
#include <bsp/graph/large_vector.hpp>

namespace bsp::graph::detail {

/// The names that one peer has read, numbered in their order of appearance.
class NameTable {
 public:
  /// Returns the number of `name`, and adds it if it is new.
  std::uint32_t intern(std::string_view name);
  [[nodiscard]] const Texts& names() const { return names_; }

 private:
  /// An entry is one more than a number, or 0 for none.
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t entry = 0;
  };

  void grow();

  Texts names_;
  LargeVector<Slot> slots_;
};

/// The names of all peers in the order of their bytes, so that the ids do not depend on who read which line.
class SortedNames {
 public:
  /// A collective.
  SortedNames(Peer& peer, const Texts& read);

  /// Returns the position among all names of one that this peer gave.
  [[nodiscard]] VertexId id_of(std::size_t number) const { return ids_[number]; }
  /// A collective that returns the names of this peer's ids, given the least id of each peer but the first.
  [[nodiscard]] Texts take_own(Peer& peer, std::span<const VertexId> boundaries) const;

 private:
  std::vector<VertexId> ids_;
  /// This peer's run of the sorted names, and the id of the first.
  Texts run_;
  VertexId first_ = 0;
};

}  // namespace bsp::graph::detail
