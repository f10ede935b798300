// Communities by the Louvain method: move vertices between communities, make a vertex of each community, and repeat.
#include <numeric>

#include <bsp/graph/app.hpp>

#include "local_moving.hpp"

namespace {

using namespace bsp::graph;

using louvain::Membership;

/// What modularity needs to know of the communities.
struct Totals {
  /// By community, the weight of the edges of its vertices. A loop counts twice, as it has two ends.
  LargeVector<double> strengths;
  /// The part of their sum that stays within a community.
  double inside = 0;

  /// A collective.
  Totals(const Graph& graph, const Membership& own_membership) : strengths(graph.vertex_count()) {
    const LargeVector<std::uint32_t> membership = graph.slots().spread<std::uint32_t>(own_membership);
    const Rows& rows = graph.out();
    for (std::uint32_t place = 0; place < graph.size(); ++place) {
      const std::size_t own = graph.slots().own().begin + place;
      double strength = 0;
      for (std::uint32_t edge = rows.starts[place]; edge < rows.starts[place + 1]; ++edge) {
        read_ahead(&rows.slots[edge]);
        const double weight = rows.weights[edge] * (rows.slots[edge] == own ? 2 : 1);
        strength += weight;
        inside += weight * static_cast<double>(membership[rows.slots[edge]] == membership[own]);
      }
      strengths[membership[own]] += strength;
    }
    graph.peer().all_reduce(std::span(strengths), bsp::Sum{});
    inside = graph.peer().all_reduce(inside, bsp::Sum{});
  }

  [[nodiscard]] double modularity(double resolution) const {
    const double total = std::accumulate(strengths.begin(), strengths.end(), 0.0);
    if (total == 0) return 0;
    double expected = 0;
    for (const double strength : strengths) expected += (strength / total) * (strength / total);
    return inside / total - resolution * expected;
  }
};

/// Returns, by place, the least number in each vertex's community.
std::vector<std::uint32_t> least_members(const Graph& graph, const Membership& membership) {
  LargeVector<std::uint32_t> least(graph.vertex_count(), no_vertex);
  auto number = static_cast<std::uint32_t>(graph.numbering().own().begin);
  for (const std::uint32_t community : membership) least[community] = std::min(least[community], number++);
  graph.peer().all_reduce(std::span(least), bsp::Min{});
  std::vector<std::uint32_t> leaders;
  for (const std::uint32_t community : membership) leaders.push_back(least[community]);
  return leaders;
}

class Louvain final : public GraphApp {
  void own_options(bsp::Options& options) override {
    options.describe("Finds communities of high modularity, and labels each vertex with the least id in its own.");
    options.add("seed", seed_, "it settles the order in which vertices move");
    options.add("resolution", resolution_, "above 1 favours small communities, and below 1 large ones")
        .at_least(0)
        .at_most(1e9);
  }

  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    // The bound keeps any sum of weights finite.
    return {.rules = {.weighted = true, .weight_bounds = {{0, 1e280}}},
            .direction = Direction::both_ways,
            .bytes_for_a_slot = 16,
            .bytes_for_every_vertex = 32};
  }

  /// A checkpoint holds only the communities of each level, from which the graphs are built again.
  [[nodiscard]] Membership find_communities(const Graph& graph) const {
    constexpr double least_gain = 1e-7;
    constexpr int most_levels = 64;
    Membership alone(graph.size());
    std::iota(alone.begin(), alone.end(), static_cast<std::uint32_t>(graph.numbering().own().begin));
    louvain::Level level{graph, Totals(graph, std::exchange(alone, {})).strengths};
    std::size_t height = 0;
    std::vector<Membership> memberships;
    for (const int round : graph.peer().rounds(most_levels, memberships)) {
      while (height < memberships.size()) level = level_above(level, memberships[height++]);
      auto [membership, gain] = move_vertices(level, resolution_, seed_ * most_levels + round);
      memberships.push_back(std::move(membership));
      if (gain < least_gain) break;
    }
    return louvain::followed_through(graph.peer(), memberships);
  }

  void run(Graph& graph, Results& results) override {
    const Membership membership = find_communities(graph);
    const double modularity = Totals(graph, membership).modularity(resolution_);
    results.write_groups("community", "communities", least_members(graph, membership));
    results.say("The modularity is {:.9f}", modularity);
    results.add_figure("modularity", modularity);
  }

  std::uint64_t seed_ = 0;
  double resolution_ = 1;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Louvain>(argc, argv); }
