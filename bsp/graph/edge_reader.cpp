#include "edge_reader.hpp"

#include <bsp/folds.hpp>

#include "edge_parser.hpp"
#include "edge_table.hpp"
#include "evidence.hpp"

namespace bsp::graph {

namespace {

/// Unlike Peer::log(), this also prints under --quiet.
void warn(const TextSplit& split, std::string_view text) { fmt::print(stderr, "{}: warning: {}\n", split.name, text); }

/// Parses a split, and returns the lines that it took. What the user should know goes to the log.
std::size_t parse(const Peer& peer, const TextSplit& split, EdgeParser& parser, const Reading& reading,
                  EdgeSink& sink) {
  if (reading.is_silent) return parser.parse(sink);
  if (split.bytes.begin == 0) {
    for (const std::string& note : parser.layout().notes) peer.log("{}: {}", split.name, note);
    for (const std::string& warning : parser.layout().warnings) warn(split, warning);
  }
  const std::size_t lines = parser.parse(sink);
  if (!parser.warning().empty()) warn(split, parser.warning());
  return lines;
}

/// A flag that is meant for the edges could cost a file of vertices its first line or its first column.
void question_shared_flags(const Config& config, const TextSplit& split, const EdgeLayout& with_flags, Holds holds,
                           const Reading& reading) {
  for (const auto& [flag, is_given] : {std::pair{"skip-lines", config.get<std::size_t>("bsp.input.skip.lines") != 0},
                                       {"header-row", config.get<bool>("bsp.input.header.row", false)},
                                       {"label-column", config.get<bool>("bsp.input.label.column", false)},
                                       {"columns", config.find("bsp.input.columns").has_value()}}) {
    if (!is_given) continue;
    EdgeLayout without;
    try {
      without = find_edge_layout(GraphText(split), {}, {}, holds, reading);
    } catch (const InputError&) {
      return;  // This file needs the flag too.
    }
    if (without.start == with_flags.start && without.source == with_flags.source) return;
    throw InputError(split.name, fmt::format("--{0} would change how it is read, as well as the edges; give the flag "
                                             "for each input that needs it, as --{0} FILE=VALUE",
                                             flag));
  }
}

/// Every vertex that a header counts is one of the graph, and each peer adds those that its bytes stand for.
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

/// What the peers have found in a file whose header counts its edges.
struct Tally {
  std::uint64_t promised = 0;
  std::uint64_t found = 0;
  Counts::Format format{};
};

/// A collective.
void check_counts(Peer& peer, const std::vector<std::pair<std::string, Tally>>& tallies) {
  std::map<std::string, Tally> totals;
  for (const auto& some : peer.all_gather(tallies)) {
    for (const auto& [name, tally] : some) {
      Tally& total = totals[name];
      total = {total.promised + tally.promised, total.found + tally.found, tally.format};
    }
  }
  for (const auto& [name, tally] : totals) {
    if (tally.found == tally.promised) continue;
    const auto [less, more] = std::minmax(tally.found, tally.promised);
    throw InputError(name, fmt::format("has {} entries {} than its {} line promises", more - less,
                                       tally.found == less ? "fewer" : "more",
                                       tally.format == Counts::Format::market ? "size" : "first"));
  }
}

}  // namespace

void read_edges(Peer& peer, const LineInput& input, EdgeRules rules, EdgeSink& sink) {
  detail::read_edges(peer, input, rules, {}, sink);
}

void detail::agree_on_negative_ids(Peer& peer, const std::function<void()>& read) {
  bool has_negative = false;
  try {
    read();
  } catch (const NegativeId&) {
    has_negative = true;
  }
  if (peer.all_reduce(has_negative, std::logical_or{})) throw NegativeId();
}

void detail::settle_ids(Peer& peer, const LineInput& input, const EdgeRules& rules, Reading& reading) {
  const std::vector<TextSplit> splits = peer.texts(input);
  Naming naming = reading.kind == IdKind::text ? Naming::names : Naming::unknown;
  for (const TextSplit& split : splits)
    naming = std::max(naming, find_naming(GraphText(split), split.layout, rules, holds_of(split, rules), reading));
  naming = peer.all_reduce(naming, Max{});
  if (naming != Naming::names && naming != Naming::perhaps_names) return;
  reading.kind = IdKind::text;
  std::vector<EdgeLayout> layouts;
  layouts.reserve(splits.size());
  for (const TextSplit& split : splits)
    layouts.push_back(find_edge_layout(GraphText(split), split.layout, rules, holds_of(split, rules), reading));
  const auto any_peer_has = [&](auto has) {
    return peer.all_reduce(std::ranges::any_of(layouts, has), std::logical_or{});
  };
  reading.names_may_have_blanks =
      any_peer_has([](const EdgeLayout& layout) { return layout.dialect.separator != ' '; });
  reading.expects_header = any_peer_has([](const EdgeLayout& layout) { return !layout.header.empty(); });
}

void detail::read_edges(Peer& peer, const LineInput& input, const EdgeRules& rules, const Reading& reading,
                        EdgeSink& sink) {
  std::vector<std::pair<std::string, Tally>> tallies;
  std::vector<std::pair<TextSplit, Shape>> counted;
  std::vector<std::string> weighted_files;
  agree_on_negative_ids(peer, [&] {
    for (const TextSplit& split : peer.texts(input)) {
      EdgeParser parser(split, rules, holds_of(split, rules), reading);
      const std::size_t found = parse(peer, split, parser, reading, sink);
      const EdgeLayout& layout = parser.layout();
      if (parser.has_weights() && split.bytes.begin <= layout.start && layout.start < split.bytes.end)
        weighted_files.push_back(split.name);
      if (!layout.counts) continue;
      if (!rules.edges_only) counted.emplace_back(split, layout.counts->shape);
      tallies.emplace_back(split.name,
                           Tally{split.bytes.begin == 0 ? layout.counts->entries : 0, found, layout.counts->format});
    }
  });
  for (const std::string& file : weighted_files) warn_of_unread_weights(file, rules);
  check_counts(peer, tallies);
  for (const auto& [split, shape] : counted) add_vertices(peer, split, shape, sink);
}

void detail::read_vertices(Peer& peer, const LineInput& input, Holds holds, const EdgeRules& rules,
                           const Reading& reading, EdgeSink& sink) {
  agree_on_negative_ids(peer, [&] {
    for (const TextSplit& split : peer.texts(input)) {
      EdgeParser parser(split, rules, holds, reading);
      if (!reading.is_typed) question_shared_flags(peer.config(), split, parser.layout(), holds, reading);
      parse(peer, split, parser, reading, sink);
    }
  });
}

}  // namespace bsp::graph
