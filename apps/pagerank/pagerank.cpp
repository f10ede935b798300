#include <numeric>

#include <bsp/graph.hpp>

#include "pull_matrix.hpp"

namespace {

using namespace bsp::graph;

/// The plain algorithm as a vertex program. It finishes the jobs whose checkpoints it has taken.
struct RankProgram {
  using Vertex = bsp::graph::Vertex<double, double, bsp::Sum>;
  static constexpr Aggregator<double, bsp::Sum> dangling{"rank of vertices without edges"};
  double damping = 0.85;

  void options(bsp::Options& options) {
    options.describe("Ranks vertices, for 20 iterations unless --iterations or --tolerance says otherwise.");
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

constexpr bsp::LineInput preferences{"personalize"};
/// It keeps any sum of weights finite.
constexpr double heaviest_weight = 1e280;

/// How far the iteration has come.
struct Progress {
  int iterations = 0;
  /// The sum of how much each rank moved in the last of them.
  double change = HUGE_VAL;

  auto fields() { return std::tie(iterations, change); }
};

class PageRank final : public App<RankProgram> {
 public:
  void prepare(bsp::Job& job) override {
    if (tolerance_ && !(*tolerance_ > 0)) throw bsp::InputError("--tolerance must be above 0");
    App::prepare(job);
    if (!personalize_.empty()) job.add_input(preferences, {personalize_});
  }

 private:
  static constexpr int usual_iterations = 20;
  static constexpr int iterations_for_a_tolerance = 10'000;

  void own_options(bsp::Options& options) override {
    App::own_options(options);
    options.add("weighted", weighted_, "follow each edge in proportion to its weight");
    options.add("tolerance", tolerance_, "iterate until the ranks together change by less than this");
    options.add("personalize", personalize_, "lines of a vertex and perhaps a weight; jumps lead only to these");
  }

  [[nodiscard]] Needs needs(const bsp::Peer& peer) const override {
    return {.rules = {.weighted = weighted_,
                      .weight_bounds = {{0, heaviest_weight}},
                      .notes_unread_weights = true,
                      .flag_for_weights = "--weighted"},
            .direction = resumes_program(peer) ? Direction::out : Direction::in,
            .bytes_for_a_slot = 40};
  }

  void run(Graph& graph, Results& results) override {
    Progress progress{iterations().value_or(usual_iterations)};
    const std::vector<double> ranks =
        resumes_program(graph.peer()) ? run_program(graph, progress.iterations) : iterate(graph, progress = {});
    results.stop_clock();
    if (tolerance_ && !iterations() && progress.change >= *tolerance_) {
      throw bsp::InputError(
          fmt::format("the ranks still change by {:.3g} after {} iterations; raise --tolerance, lower "
                      "--damping, or give --iterations",
                      progress.change, progress.iterations));
    }
    const double total = graph.peer().all_reduce(std::reduce(ranks.begin(), ranks.end()), bsp::Sum{});
    if (graph.vertex_count() != 0 && !(std::abs(total - 1) < 1e-6))
      throw std::runtime_error(fmt::format("the ranks add up to {}, and not to 1", total));

    results.write<double>("rank", ranks);
    if (const auto best = results.leader<double>(ranks))
      results.say("{} has the highest rank, {:.6g}, of {} vertices", best->first, best->second, graph.vertex_count());
    results.add_figure("iterations", progress.iterations);
    if (progress.change == HUGE_VAL) return;
    results.say("The ranks changed by {:.3g} in all in the last of {} iterations", progress.change,
                progress.iterations);
    results.add_figure("change", progress.change);
  }

  /// Returns the chance that a jump leads to the vertex of each row, or nothing if all have the same.
  [[nodiscard]] std::vector<double> read_jumps(const Graph& graph, std::span<const std::uint32_t> places) const {
    if (personalize_.empty()) return {};
    const std::vector<double> given = read_vertex_values(graph, preferences, {.weight_bounds = {{0, heaviest_weight}}});
    const double total = graph.peer().all_reduce(std::reduce(given.begin(), given.end()), bsp::Sum{});
    if (total == 0) throw bsp::InputError(personalize_, "gives no vertex a weight above 0");
    std::vector<double> jumps;
    for (const std::uint32_t place : places) jumps.push_back(given[place] / total);
    return jumps;
  }

  /// Returns the ranks by place.
  std::vector<double> iterate(const Graph& graph, Progress& progress) const {
    bsp::Peer& peer = graph.peer();
    pagerank::PullMatrix matrix(graph);
    const std::vector<double> jumps = read_jumps(graph, matrix.places());
    const double damping = program().damping;
    const double even = 1 / static_cast<double>(graph.vertex_count());
    LargeVector<double> ranks(graph.size(), even);
    LargeVector<double> inflows(ranks.size());
    const int limit = iterations().value_or(tolerance_ ? iterations_for_a_tolerance : usual_iterations);
    // It gives out each rank as `renew` makes it. It returns the ranks of the vertices without out-edges, which go
    // wherever a jump does, and how much all have moved.
    const auto give_out = [&](auto renew) {
      // A table takes the place of a branch, which the processor could not foresee.
      static constexpr std::array one_if_false{1.0, 0.0};
      double without_edges = 0;
      double change = 0;
      const double* const out_weights = matrix.out_weights().data();
      for (std::size_t row = 0; row < ranks.size(); ++row) {
        const double rank = renew(row);
        const double weight = out_weights[row];
        const double has_no_edges = one_if_false[static_cast<std::size_t>(weight > 0)];
        without_edges += rank * has_no_edges;
        change += std::abs(rank - ranks[row]);
        ranks[row] = rank;
        matrix.give(row, rank / (weight + has_no_edges));
      }
      return peer.all_reduce(std::array{without_edges, change}, bsp::Sum{});
    };
    std::optional<double> stranded;
    for (const int round : peer.rounds(limit, ranks, progress)) {
      if (!stranded) stranded = give_out([&](std::size_t row) { return ranks[row]; })[0];
      const double jumping = 1 - damping + damping * *stranded;
      matrix.multiply(inflows);
      const auto totals = give_out(
          [&](std::size_t row) { return jumping * (jumps.empty() ? even : jumps[row]) + damping * inflows[row]; });
      stranded = totals[0];
      progress = {round + 1, totals[1]};
      peer.sync();  // Reports and traces then show each iteration as a superstep.
      if (progress.change < tolerance_.value_or(0)) break;
    }
    for (std::size_t row = 0; row < ranks.size(); ++row) inflows[matrix.places()[row]] = ranks[row];
    return {inflows.begin(), inflows.end()};
  }

  bool weighted_ = false;
  std::optional<double> tolerance_;
  std::filesystem::path personalize_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<PageRank>(argc, argv); }
