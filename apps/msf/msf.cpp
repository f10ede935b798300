// A minimum spanning forest by Boruvka's method. It shows a vertex program that changes its graph.
//
// In each superstep every vertex merges with the neighbour across its lightest edge, or leaves if it has none. That
// at least halves the vertices. When none are left, the edges that were chosen are the forest.
#include <bsp/graph.hpp>

#include "local_forest.hpp"

namespace {

using namespace bsp::graph;

/// It runs on a graph whose ids are the numbers of the vertices.
struct Boruvka {
  using Vertex = bsp::graph::Vertex<bsp::Nothing, bsp::Nothing, void, double>;

  static constexpr bool changes_graph = true;
  static constexpr bool keeps_lightest_edge = true;
  static constexpr bool keeps_findings = true;

  /// An edge that both its ends have chosen is here twice, or in two peers.
  LargeVector<msf::Edge> findings;

  void compute(Vertex& vertex, std::span<const bsp::Nothing> /*messages*/) {
    std::optional<std::pair<msf::Edge, VertexId>> lightest;
    for (const auto edge : vertex.edges()) {
      if (lightest && edge.weight() > lightest->first.weight) continue;
      const auto [source, target] = edge.original_ends();
      const msf::Edge offer{edge.weight(), static_cast<std::uint32_t>(std::min(source, target)),
                            static_cast<std::uint32_t>(std::max(source, target))};
      if (!lightest || offer < lightest->first) lightest.emplace(offer, edge.target());
    }
    if (!lightest) return vertex.remove_vertex(vertex.id());
    findings.push_back(lightest->first);
    vertex.merge_with(lightest->second);
  }
};

class SpanningForest final : public App<Boruvka> {
  void own_options(bsp::Options& options) override {
    options.describe("Finds the edges of least total weight that connect whatever the graph connects.");
  }

  /// The bounds refuse only NaN.
  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.rules = {.weighted = true, .weight_bounds = {{-HUGE_VAL, HUGE_VAL}}},
            .direction = Direction::either_way,
            .bytes_for_a_slot = 200};
  }

  [[nodiscard]] std::string_view contents() const override { return "each edge of the forest and its weight"; }

  std::filesystem::path add_output(bsp::Job& job, const std::filesystem::path& path) override {
    return job.add_table<std::pair<VertexId, VertexId>, double>(Results::output, path);
  }

  void run(Graph& graph, Results& results) override {
    msf::LocalForests local = msf::local_forests(graph);
    graph = graph.with_edges([](const Graph::Emit& /*emit*/) {});  // This frees the edges that were loaded.
    run_program(local.open);
    const auto produce = [&](const Graph::Emit& emit) {
      for (const auto [weight, lesser, greater] : local.settled) emit(lesser, greater, weight);
      for (const auto [weight, lesser, greater] : program().findings) emit(lesser, greater, weight);
    };
    graph = graph.with_edges(produce, {.merge = [](double weight, double /*same*/) { return weight; }});
    results.write_edges();
    const Rows& forest = graph.out();
    double weight = 0;
    for (std::size_t edge = 0; edge < forest.slots.size(); ++edge) weight += forest.weights[edge];
    weight = graph.peer().all_reduce(weight, bsp::Sum{});
    const std::uint64_t edges = graph.peer().all_reduce(forest.slots.size(), bsp::Sum{});
    const std::uint64_t trees = graph.vertex_count() - edges;
    results.say("{} edges of total weight {} join {} vertices in {} tree{}", edges, weight, graph.vertex_count(), trees,
                trees == 1 ? "" : "s");
    results.add_figure("weight", weight);
    results.add_figure("trees", static_cast<double>(trees));
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<SpanningForest>(argc, argv); }
