// A minimum spanning forest by Boruvka's method. It shows a vertex program that changes its graph.
//
// In each superstep every vertex merges with the neighbour across its lightest edge, which at least halves those that
// have one. When no edges are left, the edges that were chosen are added again, and so the graph becomes the forest.
#include <bsp/graph.hpp>

#include "local_forest.hpp"

namespace {

using namespace bsp::graph;

/// An edge as it was read. Equal weights are told apart by their ends, so that the chosen edges make no cycle.
struct Chosen {
  double weight;
  VertexId lesser;
  VertexId greater;

  auto operator<=>(const Chosen&) const = default;
};

struct Boruvka {
  using Vertex = bsp::graph::Vertex<bsp::Nothing, std::vector<Chosen>, void, double>;
  enum class Phase : std::uint8_t { contracting, rebuilding };

  static constexpr bool changes_graph = true;
  static constexpr bool keeps_lightest_edge = true;
  static constexpr Aggregator<std::int64_t, bsp::Sum> merges{"merges"};

  Phase state = Phase::contracting;

  void master(Master& master) {
    if (state == Phase::rebuilding) return master.halt();
    if (!master.aggregated(merges)) state = Phase::rebuilding;
  }

  /// The chosen edges travel as messages, since those follow a vertex when it merges.
  void compute(Vertex& vertex, std::span<const std::vector<Chosen>> branches) const {
    std::vector<Chosen> tree;
    for (const std::vector<Chosen>& branch : branches) tree.insert(tree.end(), branch.begin(), branch.end());
    if (state == Phase::rebuilding) {
      for (const Chosen& edge : tree) vertex.add_edge({edge.lesser, edge.greater}, edge.weight);
      return;
    }
    std::optional<std::pair<Chosen, Vertex::Edge>> lightest;
    for (const auto edge : vertex.edges()) {
      if (lightest && edge.weight() > lightest->first.weight) continue;
      const auto [source, target] = edge.original_ends();
      const Chosen offer{edge.weight(), std::min(source, target), std::max(source, target)};
      if (!lightest || offer < lightest->first) lightest.emplace(offer, edge);
    }
    if (!lightest) {
      if (!tree.empty()) vertex.send(vertex.id(), tree);
      return;
    }
    // Two vertices may choose the same edge, but the graph keeps only one of parallel edges.
    const auto& [chosen, way] = *lightest;
    tree.push_back(chosen);
    vertex.send(way, tree);
    vertex.merge_with(way.target());
    vertex.aggregate(merges, 1);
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
    graph = msf::keep_local_forests(graph);
    run_program(graph);
    results.write_edges();
    const Rows& forest = graph.out();
    double weight = 0;
    for (std::size_t edge = 0; edge < forest.slots.size(); ++edge) weight += forest.weights[edge] / 2;
    weight = graph.peer().all_reduce(weight, bsp::Sum{});
    const std::uint64_t edges = graph.peer().all_reduce(forest.slots.size(), bsp::Sum{}) / 2;
    const std::uint64_t trees = graph.vertex_count() - edges;
    results.say("{} edges of total weight {} join {} vertices in {} tree{}", edges, weight, graph.vertex_count(), trees,
                trees == 1 ? "" : "s");
    results.add_figure("weight", weight);
    results.add_figure("trees", static_cast<double>(trees));
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<SpanningForest>(argc, argv); }
