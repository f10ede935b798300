// The arrays of a graph that `bsp convert` has stored. docs/rows-format.md describes their bytes.
#pragma once

#include <bsp/graph/topology.hpp>
#include <bsp/io/matrix.hpp>

namespace bsp::graph::detail {

/// The start of the bytes. The arrays follow it, each padded to a multiple of 8.
struct StoredHeader {
  /// The rows of the edges that leave each vertex, of those that reach it, and of both.
  enum RowSet : std::uint8_t { out, in, both_ways };

  struct RowSizes {
    std::uint64_t edges = 0;
    /// For each weight. It is 0 if all are 1.
    std::uint64_t weight_bytes = 0;
  };

  std::uint64_t version = 1;
  std::uint64_t id_kind = 0;
  std::uint64_t vertices = 0;
  /// Of all names together.
  std::uint64_t letters = 0;
  std::array<RowSizes, 3> rows{};
  /// The least and the greatest weight, and one that is not a whole number if there is any. NaN stands in all three.
  std::array<double, 3> telling_weights{1, 1, 1};
};

/// Reads parts of a stored graph in place. Every call throws InputError if the part that it reads is damaged.
class StoredArrays {
 public:
  using RowSet = StoredHeader::RowSet;

  /// `bytes` is the graph as a matrix of one column. This reads only its header.
  explicit StoredArrays(io::Matrix bytes);

  [[nodiscard]] const StoredHeader& header() const { return header_; }
  [[nodiscard]] IdKind id_kind() const { return static_cast<IdKind>(header_.id_kind); }
  [[nodiscard]] std::size_t vertex_count() const { return header_.vertices; }

  [[nodiscard]] Array<VertexId> ids(Range vertices) const;
  /// Returns the names of `vertices`, or none if the ids are numbers.
  [[nodiscard]] Texts texts(Range vertices) const;
  /// Returns the rows of `vertices`, whose slots are positions among all the ids.
  [[nodiscard]] Rows rows(RowSet set, Range vertices, bool with_weights) const;
  /// Returns the vertices of one of `peers`, such that each has about as many edges and vertices together.
  [[nodiscard]] Range share(RowSet set, int peer, int peers) const;

 private:
  /// Where the arrays of one set of rows start, in bytes.
  struct RowOffsets {
    std::size_t starts = 0;
    std::size_t slots = 0;
    std::size_t weights = 0;
  };

  /// Passes the next array, and returns its offset.
  std::size_t pass(std::uint64_t count, std::uint64_t item_bytes);
  template <class T>
  [[nodiscard]] Array<T> part(std::size_t offset, Range items) const;
  [[nodiscard]] std::size_t first_vertex_of(RowSet set, int peer, int peers) const;
  void require(bool is_sound) const;

  io::Matrix bytes_;
  std::size_t end_ = 0;
  StoredHeader header_;
  std::size_t ids_ = 0;
  std::size_t name_ends_ = 0;
  std::size_t letters_ = 0;
  std::array<RowOffsets, 3> rows_{};
};

}  // namespace bsp::graph::detail
