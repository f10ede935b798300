#include "edge_parser.hpp"
#include "edge_table.hpp"

namespace bsp::graph {

namespace {

/// Unlike Peer::log(), this also prints under --quiet.
void warn(const TextSplit& split, std::string_view text) { fmt::print(stderr, "{}: warning: {}\n", split.name, text); }

/// Parses a split, and returns the lines that it took. What the user should know goes to the log.
std::size_t parse(const Peer& peer, const TextSplit& split, EdgeParser& parser, EdgeSink& sink) {
  if (split.bytes.begin == 0) {
    for (const std::string& note : parser.layout().notes) peer.log("{}: {}", split.name, note);
    for (const std::string& warning : parser.layout().warnings) warn(split, warning);
  }
  const std::size_t lines = parser.parse(sink);
  if (const std::string_view padded = parser.padded_id(); !padded.empty()) {
    warn(split, fmt::format("ids are numbers, so {:?} is the same vertex as {:?}", padded,
                            padded.substr(std::min(padded.find_first_not_of('0'), padded.size() - 1))));
  }
  return lines;
}

/// A flag that is meant for the edges could cost a file of vertices its first line or its first column.
void question_shared_flags(const Config& config, const TextSplit& split, const EdgeLayout& with_flags) {
  for (const auto& [flag, is_given] : {std::pair{"skip-lines", config.get<std::size_t>("bsp.input.skip.lines") != 0},
                                       {"header-row", config.get<bool>("bsp.input.header.row", false)},
                                       {"label-column", config.get<bool>("bsp.input.label.column", false)},
                                       {"columns", config.find("bsp.input.columns").has_value()}}) {
    if (!is_given) continue;
    EdgeLayout without;
    try {
      without = find_edge_layout(GraphText(split), {}, {}, Holds::vertices);
    } catch (const InputError&) {
      return;  // This file needs the flag too.
    }
    if (without.start == with_flags.start && without.source == with_flags.source) return;
    throw InputError(split.name, fmt::format("--{0} would change how it is read, as well as the edges; give the flag "
                                             "for each input that needs it, as --{0} FILE=VALUE",
                                             flag));
  }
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
    EdgeParser parser(split, rules, lists ? Holds::neighbours : Holds::edges);
    const std::size_t found = parse(peer, split, parser, sink);
    if (rules.notes_unread_weights && parser.has_weights() && split.bytes.begin <= parser.layout().start &&
        parser.layout().start < split.bytes.end)
      warn_of_unread_weights(split.name);
    const auto& market = parser.layout().market;
    if (!market) continue;
    if (!rules.edges_only) matrices.emplace_back(split, market->shape);
    balances.emplace_back(split.name,
                          static_cast<std::int64_t>(found - (split.bytes.begin == 0 ? market->entries : 0)));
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
    EdgeParser parser(split, {}, Holds::vertices);
    question_shared_flags(peer.config(), split, parser.layout());
    parse(peer, split, parser, sink);
  }
}

}  // namespace bsp::graph
