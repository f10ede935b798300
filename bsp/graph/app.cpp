#include <bsp/graph/app.hpp>
#include <bsp/graph/shuffle.hpp>

#include "edge_reader.hpp"
#include "name_table.hpp"

namespace bsp::graph {
namespace {

constexpr Value<detail::Remarks> remarks_of_job{"bsp.graph.remarks"};

/// Adds up the values of each name.
struct ValueTotals final : EdgeSink {
  void edge(VertexId name, VertexId /*same*/, double value) override {
    totals.resize(std::max<std::size_t>(totals.size(), name + 1));
    totals[name] += value;
  }

  std::vector<double> totals;
};

}  // namespace

void GraphApp::options(Options& options) {
  input_.add_to(options);
  options.add("output,o", output_, fmt::format("for {}, as .txt, .csv, .tsv, .parquet, .rows or .seq", contents()));
  own_options(options);
  input_.add_unless_taken(options);
  if (!options.has("top")) options.add("top", top_, "print this many of the leading results");
}

void GraphApp::prepare(Job& job) {
  input_.prepare(job);
  output_ = add_output(job, output_);
}

void GraphApp::bsp(Peer& peer) {
  const auto start = std::chrono::steady_clock::now();
  Graph graph = input_.load(peer, needs(peer));
  if (peer.index() == 0)
    peer.counter("graph.load.microseconds") = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  const std::size_t edges = graph.edge_count();
  Results results(graph, top_);
  run(graph, results);
  peer.counter("graph.vertices") = graph.size();
  peer.counter("graph.edges") = static_cast<std::int64_t>(edges);
  if (peer.index() == 0) peer.report(remarks_of_job, results.remarks());
}

void GraphApp::finish(Job& job) {
  job.publish();
  const auto reports = job.reports(remarks_of_job);
  const bool lists_edges = std::ranges::any_of(reports, [](const auto& report) { return report.value.lists_edges; });
  job.log("The {} {} vertices are in {}", lists_edges ? "edges between" : "values of", job.counter("graph.vertices"),
          output_.string());
  for (const auto& [from, remarks] : reports) {
    for (const auto& [name, values] : remarks.figures) job.add_figure(name, values);
    fmt::print("{}{}", job.quiet() ? "" : remarks.summary, remarks.top);
  }
}

std::vector<double> read_vertex_values(const Graph& graph, const LineInput& input, EdgeRules rules) {
  Peer& peer = graph.peer();
  rules.weighted = true;
  detail::NameTable table;
  ValueTotals read;
  const auto has_blank = [&](VertexId id) { return graph.ids().text(id).find(' ') != std::string_view::npos; };
  const bool has_blanks = peer.all_reduce(
      graph.ids().kind() == IdKind::text && std::ranges::any_of(graph.ids().own(), has_blank), std::logical_or{});
  detail::read_vertices(peer, input, Holds::values, rules,
                        {.kind = IdKind::text, .names = &table, .names_may_have_blanks = has_blanks}, read);
  std::vector<std::string> names(table.names().size());
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = table.names()[at];
  const std::vector<std::optional<VertexId>> ids = graph.ids().ids_of(names);

  struct Addressed {
    VertexId id;
    double value;
  };
  std::vector<double> values(graph.size());
  Shuffle<Addressed> shuffle(peer, [&](std::span<const Addressed> some) {
    for (const auto [id, value] : some) values[graph.ids().find(id).value_or(0)] += value;
  });
  for (std::size_t at = 0; at < ids.size(); ++at) {
    const std::optional<VertexId> id = ids[at];
    if (!id) {
      const bool may_have_weight = has_blanks && names[at].find(' ') != std::string::npos &&
                                   std::isdigit(static_cast<unsigned char>(names[at].back())) != 0;
      throw InputError(
          peer.texts(input).front().name,
          fmt::format("the graph has no vertex {:?}{}", names[at],
                      may_have_weight ? "; its names have blanks, so a weight needs a comma before it" : ""));
    }
    shuffle.add(graph.ids().owner(*id), {*id, read.totals[at]});
  }
  shuffle.finish();
  return values;
}

}  // namespace bsp::graph
