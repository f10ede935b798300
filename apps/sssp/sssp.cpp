#include <bsp/graph.hpp>

struct ShortestPaths {
  using Vertex = bsp::graph::Vertex<double, double, bsp::Min, double>;
  static constexpr double least_weight = 0;
  bsp::graph::VertexId source = 0;

  void options(bsp::Options& options) {
    options.describe("Finds the least total weight from one vertex to each other, or Infinity where there is no way.");
    options.add("source", source, "the vertex to start from").value_name("ID").required();
  }

  void setup(const bsp::graph::Partition& graph) const { graph.require(source, "--source"); }

  void compute(Vertex& vertex, std::span<const double> offers) const {
    vertex.vote_to_halt();
    if (vertex.superstep() == 0) vertex.value() = HUGE_VAL;
    const double distance = vertex.id() == source ? 0 : offers.empty() ? HUGE_VAL : offers[0];
    if (distance >= vertex.value()) return;
    vertex.value() = distance;
    for (const auto edge : vertex.edges()) vertex.send(edge, distance + edge.weight());
  }
};

int main(int argc, char** argv) { return bsp::run<bsp::graph::App<ShortestPaths>>(argc, argv); }
