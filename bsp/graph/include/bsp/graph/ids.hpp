/// \file
/// The ids of a graph's vertices, and the way back to what the files called them.
#pragma once

#include <bsp/peer.hpp>

namespace bsp::graph {

/// Stands for a vertex. IdKind says what it has to do with the files. Ids need not be consecutive.
using VertexId = std::uint64_t;

/// What the files of a graph call its vertices. In each case the ids are in the same order as those names.
enum class IdKind : std::uint8_t {
  numbers,         ///< Whole numbers from 0 on, which are the ids.
  signed_numbers,  ///< Whole numbers of which some are negative. An id is its number plus 2^63.
  text             ///< Any text. An id is the position of its text among all, which are sorted by their bytes.
};

/// Returns the id of a number in a graph of IdKind::signed_numbers.
constexpr VertexId id_of_signed(std::int64_t number) {
  return static_cast<VertexId>(number) ^ VertexId { 1 } << 63;
}
/// Returns the number of an id in such a graph.
constexpr std::int64_t signed_number_of(VertexId id) { return static_cast<std::int64_t>(id ^ VertexId{1} << 63); }

namespace detail {

/// Texts that lie end to end.
struct Texts {
  std::vector<std::uint64_t> ends;
  std::string letters;

  auto fields() { return std::tie(ends, letters); }
  [[nodiscard]] std::size_t size() const { return ends.size(); }
  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends[index - 1];
    return std::string_view(letters).substr(start, ends[index] - start);
  }
  void push_back(std::string_view text) { ends.push_back((letters += text).size()); }
};

}  // namespace detail

/// The ids of one peer's vertices, and who has the others. Copies are cheap.
class VertexIds {
 public:
  /// Makes the ids of a graph without vertices.
  VertexIds() = default;
  /// Internal. `boundaries` has the least id of each peer but the first, and `texts` those of this peer's range of ids.
  VertexIds(Peer& peer, IdKind kind, std::vector<VertexId> boundaries, Array<VertexId> own, detail::Texts texts);
  /// Internal. Returns these ids with other vertices in this peer's range.
  [[nodiscard]] VertexIds with_own(Array<VertexId> own) const;

  /// Returns what the files call the vertices.
  [[nodiscard]] IdKind kind() const { return kind_; }
  /// Returns the ids of this peer's vertices, by place. They rise.
  [[nodiscard]] std::span<const VertexId> own() const { return own_; }
  /// Returns the peer that has the vertex, if any does.
  [[nodiscard]] int owner(VertexId id) const;
  /// Returns the place of one of this peer's vertices, or nothing if it has no such vertex.
  [[nodiscard]] std::optional<std::uint32_t> find(VertexId id) const;

  /// Returns what the files call a vertex. If that is text, the vertex must be this peer's, or it throws MisuseError.
  [[nodiscard]] std::string name(VertexId id) const;
  /// Returns the same without a copy, for a graph of IdKind::text.
  [[nodiscard]] std::string_view text(VertexId id) const;
  /// A collective that returns the name of each of `ids`, whichever peer has it.
  [[nodiscard]] std::vector<std::string> names(std::span<const VertexId> ids) const;
  /// A collective that returns the id of each of `names`, or nothing where the graph has no such vertex.
  [[nodiscard]] std::vector<std::optional<VertexId>> ids_of(std::span<const std::string> names) const;
  /// A collective that returns the id of the vertex `name`, which the user gave as `flag`. Throws InputError if there
  /// is no such vertex.
  [[nodiscard]] VertexId require(const std::string& name, std::string_view flag) const;

 private:
  [[nodiscard]] VertexId first_id() const;
  [[nodiscard]] std::optional<VertexId> parsed(std::string_view name) const;
  [[nodiscard]] std::optional<VertexId> own_id_of(std::string_view name) const;

  Peer* peer_ = nullptr;
  IdKind kind_ = IdKind::numbers;
  std::vector<VertexId> boundaries_;
  Array<VertexId> own_;
  std::shared_ptr<const detail::Texts> texts_;
};

}  // namespace bsp::graph
