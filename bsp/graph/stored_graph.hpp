// A graph that `bsp convert` has stored, ready to be mapped. docs/rows-format.md describes its bytes.
#pragma once

#include <bsp/graph/needs.hpp>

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

/// Writes one peer's whole graph, loaded in each of the three ways, and `table` if that is not empty.
void write_stored_graph(const std::filesystem::path& path, const Graph& out, const Graph& in, const Graph& both_ways,
                        const ConstMatrixRef& table, ElementType type);

/// A collective that maps each peer's part. Throws InputError if the bytes are damaged or break the rules of `needs`.
Graph load_stored_graph(Peer& peer, const io::Matrix& bytes, const Needs& needs);

}  // namespace bsp::graph::detail
