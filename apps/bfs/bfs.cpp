#include <bsp/graph.hpp>

#include "../common/reach.hpp"

namespace {

using namespace bsp::graph;

constexpr std::int64_t unreached = INT64_MAX;

/// The search as a vertex program. It finishes the jobs whose checkpoints it has taken.
struct SearchProgram {
  using Vertex = bsp::graph::Vertex<std::int64_t, std::int64_t, bsp::Min>;
  std::string source_name;
  VertexId source = 0;

  void options(bsp::Options& options) {
    options.describe("Counts the hops from one vertex to each other, or gives 2^63 - 1 where there is no way.");
    options.add("source", source_name, "the vertex to start from").value_name("ID").required();
  }

  void setup(const Partition& graph) { source = graph.id_of(source_name, "--source"); }

  void compute(Vertex& vertex, std::span<const std::int64_t> /*hops*/) const {
    vertex.vote_to_halt();
    if (vertex.superstep() == 0) vertex.value() = unreached;
    if (vertex.value() != unreached || (vertex.superstep() == 0 && vertex.id() != source)) return;
    vertex.value() = vertex.superstep();
    vertex.send_to_neighbours(vertex.value() + 1);
  }
};

class BreadthFirstSearch final : public App<SearchProgram> {
  void run(Graph& graph, Results& results) override {
    if (resumes_program(graph.peer())) return report(graph, run_program(graph), results);
    LargeVector<std::int64_t> hops(graph.size(), unreached);
    Frontier frontier(graph);
    if (const auto source = graph.ids().find(graph.ids().require(program().source_name, "--source")))
      frontier.add(*source);
    for (const int level :
         graph.peer().rounds(std::min(iterations().value_or(INT_MAX), INT_MAX - 1) + 1, frontier, hops)) {
      if (!traverse(frontier, [&](std::uint32_t place) { hops[place] = level; })) break;
    }
    report(graph, hops, results);
  }

  static void report(const Graph& graph, std::span<const std::int64_t> hops, Results& results) {
    results.write("hops", hops, Leading::least);
    apps::say_reach(graph, hops, unreached, results,
                    [](std::int64_t most) { return fmt::format("{} hops away", most); });
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<BreadthFirstSearch>(argc, argv); }
