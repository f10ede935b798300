#include "../common/triangles.hpp"

#include <bsp/graph/app.hpp>

namespace {

using namespace bsp::graph;

class Triangles final : public GraphApp {
  void own_options(bsp::Options& options) override {
    options.describe("Counts the triangles that each vertex is a corner of, whatever the directions of their edges.");
  }

  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.direction = Direction::both_ways, .bytes_for_a_slot = 40};
  }

  void run(Graph& graph, Results& results) override {
    const auto [neighbours, triangles] = apps::count_neighbourhoods(graph, false);
    results.write<std::int64_t>("triangles", triangles);
    std::int64_t corners = 0;
    double angles = 0;
    for (std::size_t place = 0; place < triangles.size(); ++place) {
      corners += triangles[place];
      angles += static_cast<double>(neighbours[place]) * (static_cast<double>(neighbours[place]) - 1) / 2;
    }
    corners = graph.peer().all_reduce(corners, bsp::Sum{});
    angles = graph.peer().all_reduce(angles, bsp::Sum{});
    const std::int64_t count = corners / 3;
    if (3 * count != corners) throw std::runtime_error(fmt::format("{} corners do not make whole triangles", corners));
    const double transitivity = count == 0 ? 0 : static_cast<double>(corners) / angles;
    results.say("{} triangle{} among {} vertices; the transitivity is {:.6g}", count, count == 1 ? "" : "s",
                graph.vertex_count(), transitivity);
    results.add_figure("triangles", static_cast<double>(count));
    results.add_figure("transitivity", transitivity);
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Triangles>(argc, argv); }
