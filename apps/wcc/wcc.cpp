#include <bsp/graph.hpp>

struct Components {
  using Vertex = bsp::graph::Vertex<bsp::graph::VertexId, bsp::graph::VertexId, bsp::Min>;
  static constexpr bool undirected = true;

  static void options(bsp::Options& options) {
    options.describe("Labels each vertex with the least id in its weakly connected component.");
  }

  static void compute(Vertex& vertex, std::span<const bsp::graph::VertexId> labels) {
    vertex.vote_to_halt();
    if (vertex.superstep() > 0 && labels[0] >= vertex.value()) return;
    vertex.value() = vertex.superstep() == 0 ? vertex.id() : labels[0];
    vertex.send_to_neighbours(vertex.value());
  }
};

int main(int argc, char** argv) { return bsp::run<bsp::graph::App<Components>>(argc, argv); }
