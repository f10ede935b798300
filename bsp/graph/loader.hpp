// From the edges that each peer happens to read to the rows of their owners.
#pragma once

#include <bsp/graph/needs.hpp>

#include "name_table.hpp"

namespace bsp::graph::detail {

/// A collective. `read` gives this peer's edges, about `bytes` of input, to the sink. If their ids are text, it takes
/// them from the table. Throws InputError.
Graph build_graph(Peer& peer, const Needs& needs, IdKind kind, std::size_t bytes,
                  const std::function<void(NameTable&, EdgeSink&)>& read);

/// A collective that keeps `bytes` of each peer's memory for the vertices. Throws InputError, with the budget that
/// would do, if any peer lacks them.
void reserve_for_vertices(Peer& peer, EdgeStore& store, std::uint64_t bytes);

/// Does that for what the algorithm needs.
void reserve_for_algorithm(const Graph& graph, const Needs& needs);

}  // namespace bsp::graph::detail
