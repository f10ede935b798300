#include <bsp/graph/input.hpp>

namespace bsp::graph::detail {

namespace {

constexpr LineInput edge_lines{"edges"};
constexpr LineInput vertex_lines{"vertices"};

}  // namespace

void GraphInput::add_to(Options& options) {
  options.add("edges", edges_, "an edge list, adjacency lists or a Matrix Market file; may be repeated")
      .key("bsp.input.dir")
      .required();
  options.add("vertices", vertices_, "a vertex on each line, for those that have no edge");
  options.add("undirected", undirected_, "each edge goes both ways");
  options.add("adjacency", adjacency_, "each line is a vertex and its neighbours, as is taken for a name in .adj");
}

void GraphInput::prepare(Job& job) const {
  job.add_input(edge_lines, edges_);
  if (!vertices_.empty()) job.add_input(vertex_lines, vertices_);
}

void GraphInput::read(Peer& peer, EdgeRules rules, EdgeSink& sink) const {
  rules.adjacency = adjacency_;
  read_edges(peer, edge_lines, rules, sink);
  if (!vertices_.empty()) read_vertices(peer, vertex_lines, sink);
}

std::size_t GraphInput::bytes(Peer& peer) {
  std::size_t total = 0;
  for (const TextSplit& split : peer.texts(edge_lines)) total += split.bytes.size();
  return total;
}

}  // namespace bsp::graph::detail
