#include <bsp/graph.hpp>

struct PageRank {
  using Vertex = bsp::graph::Vertex<double, double, bsp::Sum>;
  static constexpr bsp::graph::Aggregator<double, bsp::Sum> dangling{"rank of vertices without edges"};
  static constexpr int default_iterations = 20;
  static constexpr bool ignores_weights = true;
  double damping = 0.85;

  void options(bsp::Options& options) {
    options.describe("Ranks vertices, for 20 iterations unless --iterations says otherwise.");
    options.add("damping", damping, "the chance of following an edge").at_least(0).at_most(1);
  }

  void compute(Vertex& vertex, std::span<const double> shares) const {
    const auto count = static_cast<double>(vertex.vertex_count());
    const double inflow = (shares.empty() ? 0 : shares[0]) + vertex.aggregated(dangling).value_or(0) / count;
    vertex.value() = vertex.superstep() == 0 ? 1 / count : (1 - damping) / count + damping * inflow;
    if (vertex.degree() == 0) return vertex.aggregate(dangling, vertex.value());
    vertex.send_to_neighbours(vertex.value() / static_cast<double>(vertex.degree()));
  }
};

int main(int argc, char** argv) { return bsp::run<bsp::graph::App<PageRank>>(argc, argv); }
