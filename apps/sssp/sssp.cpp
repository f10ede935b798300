#include <bsp/graph.hpp>

#include "../common/reach.hpp"
#include "delta_stepping.hpp"

namespace {

using namespace bsp::graph;

/// Offers travel one edge in each superstep. It serves `--iterations`, and the checkpoints that it has taken.
struct SpreadingOffers {
  using Vertex = bsp::graph::Vertex<double, double, bsp::Min, double>;
  static constexpr double least_weight = 0;
  std::string source_name;
  VertexId source = 0;

  void options(bsp::Options& options) {
    options.describe("Finds the least total weight from one vertex to each other, or Infinity where there is no way.");
    options.add("source", source_name, "the vertex to start from").value_name("ID").required();
  }

  void setup(const Partition& graph) { source = graph.id_of(source_name, "--source"); }

  void compute(Vertex& vertex, std::span<const double> offers) const {
    vertex.vote_to_halt();
    if (vertex.superstep() == 0) vertex.value() = HUGE_VAL;
    const double distance = vertex.id() == source ? 0 : offers.empty() ? HUGE_VAL : offers[0];
    if (distance >= vertex.value()) return;
    vertex.value() = distance;
    for (const auto edge : vertex.edges()) vertex.send(edge, distance + edge.weight());
  }
};

class ShortestPaths final : public App<SpreadingOffers> {
  void run(Graph& graph, Results& results) override {
    if (iterations() || resumes_program(graph.peer())) return report(graph, run_program(graph), results);
    const LargeVector<double> distances =
        sssp::find_distances(graph, graph.ids().require(program().source_name, "--source"));
    report(graph, std::span(distances).subspan(graph.slots().own().begin, graph.size()), results);
  }

  static void report(const Graph& graph, std::span<const double> distances, Results& results) {
    results.write("distance", distances, Leading::least);
    apps::say_reach(graph, distances, HUGE_VAL, results, [](double most) { return fmt::format("at {}", most); });
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<ShortestPaths>(argc, argv); }
