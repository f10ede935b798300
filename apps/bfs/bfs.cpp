#include <bsp/graph.hpp>

struct BreadthFirstSearch {
  using Vertex = bsp::graph::Vertex<std::int64_t, std::int64_t, bsp::Min>;
  static constexpr std::int64_t unreached = INT64_MAX;
  bsp::graph::VertexId source = 0;

  void options(bsp::Options& options) {
    options.describe("Counts the hops from one vertex to each other, or gives 2^63 - 1 where there is no way.");
    options.add("source", source, "the vertex to start from").value_name("ID").required();
  }

  void setup(const bsp::graph::Partition& graph) const { graph.require(source, "--source"); }

  void compute(Vertex& vertex, std::span<const std::int64_t> /*hops*/) const {
    vertex.vote_to_halt();
    if (vertex.superstep() == 0) vertex.value() = unreached;
    if (vertex.value() != unreached || (vertex.superstep() == 0 && vertex.id() != source)) return;
    vertex.value() = vertex.superstep();
    vertex.send_to_neighbours(vertex.value() + 1);
  }
};

int main(int argc, char** argv) { return bsp::run<bsp::graph::App<BreadthFirstSearch>>(argc, argv); }
