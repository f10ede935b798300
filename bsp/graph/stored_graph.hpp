// Stores a graph for `bsp convert`, and maps it for a job.
#pragma once

#include <bsp/graph/needs.hpp>

#include "stored_arrays.hpp"

namespace bsp::graph::detail {

/// Writes one peer's whole graph, loaded in each of the three ways, and `table` if that is not empty.
void write_stored_graph(const std::filesystem::path& path, const Graph& out, const Graph& in, const Graph& both_ways,
                        const ConstMatrixRef& table, ElementType type);

/// A collective that maps each peer's part. Throws InputError if the bytes are damaged or break the rules of `needs`.
Graph load_stored_graph(Peer& peer, const io::Matrix& bytes, const Needs& needs);

/// Returns true if the rows of `table`, taken as a source, a target and perhaps a weight, are the edges of the stored
/// graph. They are not if the text had a header that put its columns in another order, or said that it was undirected.
bool lists_the_stored_edges(const io::Matrix& table, const StoredArrays& stored);

}  // namespace bsp::graph::detail
