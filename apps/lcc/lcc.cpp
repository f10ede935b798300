// The local clustering coefficient, as LDBC Graphalytics defines it.
#include <numeric>

#include <bsp/graph/app.hpp>

#include "../common/triangles.hpp"

namespace {

using namespace bsp::graph;

class LocalClustering final : public GraphApp {
  void own_options(bsp::Options& options) override {
    options.describe("Gives each vertex the share of the possible edges between its neighbours that exist.");
  }

  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.rules = {.notes_unread_weights = true}, .direction = Direction::out_and_in, .bytes_for_a_slot = 48};
  }

  void run(Graph& graph, Results& results) override {
    const auto [neighbours, links] = apps::count_neighbourhoods(graph, !is_undirected());
    std::vector<double> coefficients(graph.size());
    for (std::size_t place = 0; place < coefficients.size(); ++place) {
      const auto count = static_cast<double>(neighbours[place]);
      const double possible = count * (count - 1) / (is_undirected() ? 2 : 1);
      if (links[place] != 0) coefficients[place] = static_cast<double>(links[place]) / possible;
    }
    results.write<double>("coefficient", coefficients);
    const double total = graph.peer().all_reduce(std::reduce(coefficients.begin(), coefficients.end()), bsp::Sum{});
    const double mean = total / std::max(static_cast<double>(graph.vertex_count()), 1.0);
    results.say("The mean clustering coefficient of {} vertices is {:.6g}, with the edges taken as {}",
                graph.vertex_count(), mean, is_undirected() ? "undirected" : "directed; see --undirected");
    results.add_figure("mean", mean);
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<LocalClustering>(argc, argv); }
