// Graphs whose edges or vertices are the rows of a matrix, such as a .npy file.
#pragma once

#include <bsp/graph/input.hpp>

namespace bsp::graph {

/// Throws InputError unless `edges` has a source and a target in each row, and perhaps a weight, and `weights` is null
/// or has a weight for each edge.
void require_edge_table(const io::Matrix& edges, const io::Matrix* weights);

/// Tells the user that the weights in `file` go unread. Unlike Peer::log(), this also prints under --quiet.
void warn_of_unread_weights(std::string_view file);

/// Reads this peer's share of the rows into `sink`. Throws InputError, which names the row, if one breaks `rules`.
void read_edge_table(const Peer& peer, const io::Matrix& edges, const io::Matrix* weights, const EdgeRules& rules,
                     EdgeSink& sink);

/// The same for one column of vertices.
void read_vertex_table(const Peer& peer, const io::Matrix& vertices, EdgeSink& sink);

}  // namespace bsp::graph
