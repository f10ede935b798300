#include "edge_parser.hpp"

namespace bsp::graph {

namespace {

using Holds = EdgeParser::Holds;

void log_notes(const Peer& peer, const TextSplit& split, const EdgeParser& parser) {
  if (split.bytes.begin != 0) return;
  for (const std::string& note : parser.notes()) peer.log("{}: {}", split.name, note);
}

/// Every row and column of a matrix is a vertex, and each peer adds those that its bytes stand for.
void add_vertices(const Peer& peer, const TextSplit& split, Shape shape, EdgeSink& sink) {
  constexpr std::size_t bytes_for_a_vertex = 128;
  const std::size_t count = std::max(shape.rows, shape.cols);
  if (count / static_cast<std::size_t>(peer.count()) > peer.memory() / bytes_for_a_vertex) {
    throw InputError(split.name,
                     fmt::format("its {} vertices need {} bytes each, and each of {} peers has {}; see --memory", count,
                                 bytes_for_a_vertex, peer.count(), peer.memory()));
  }
  const auto scaled = [&](std::size_t offset) {
    return static_cast<VertexId>(static_cast<double>(offset) / static_cast<double>(split.text.size()) *
                                 static_cast<double>(count));
  };
  for (VertexId id = scaled(split.bytes.begin); id < scaled(split.bytes.end); ++id) sink.vertex(id + 1);
}

}  // namespace

void read_edges(Peer& peer, const LineInput& input, EdgeRules rules, EdgeSink& sink) {
  // For each Matrix Market file, what this peer found less what the size line promises.
  std::vector<std::pair<std::string, std::int64_t>> balances;
  std::vector<std::pair<TextSplit, Shape>> matrices;
  for (const TextSplit& split : peer.texts(input)) {
    const bool lists = rules.adjacency || split.name.ends_with(".adj") || split.name.ends_with(".adj.gz");
    const EdgeParser parser(split, rules, lists ? Holds::neighbours : Holds::edges);
    log_notes(peer, split, parser);
    const std::size_t found = parser.parse(sink);
    if (!parser.market()) continue;
    if (!rules.edges_only) matrices.emplace_back(split, parser.market()->shape);
    balances.emplace_back(split.name,
                          static_cast<std::int64_t>(found - (split.bytes.begin == 0 ? parser.market()->entries : 0)));
  }
  std::map<std::string, std::int64_t> totals;
  for (const auto& some : peer.all_gather(balances)) {
    for (const auto& [name, balance] : some) totals[name] += balance;
  }
  for (const auto& [name, balance] : totals) {
    if (balance == 0) continue;
    throw InputError(name, fmt::format("has {} entries {} than its size line promises", std::abs(balance),
                                       balance < 0 ? "fewer" : "more"));
  }
  for (const auto& [split, shape] : matrices) add_vertices(peer, split, shape, sink);
}

void detail::read_vertices(Peer& peer, const LineInput& input, EdgeSink& sink) {
  for (const TextSplit& split : peer.texts(input)) {
    const EdgeParser parser(split, {}, Holds::vertices);
    log_notes(peer, split, parser);
    parser.parse(sink);
  }
}

}  // namespace bsp::graph
