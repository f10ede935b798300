/// \file
/// Vertex programs. Link bsp::graph, and start with docs/graph-programs.md.
///
///     struct Degree {
///       using Vertex = bsp::graph::Vertex<std::size_t, int, bsp::Sum>;  // its value, its messages, their combiner
///
///       void compute(Vertex& vertex, std::span<const int> messages) const {
///         if (vertex.superstep() == 0) vertex.send_to_neighbours(1);
///         for (const int count : messages) vertex.value() += count;
///         vertex.vote_to_halt();
///       }
///     };
///
///     int main(int argc, char** argv) { return bsp::run<bsp::graph::App<Degree>>(argc, argv); }
#pragma once

#include <climits>
#include <cmath>
#include <limits>

#include <bsp/graph/app.hpp>
#include <bsp/graph/partition.hpp>
#include <bsp/graph/traverse.hpp>
#include <bsp/graph/vertex.hpp>

namespace bsp::graph {

/// The app that runs the vertex program `Program` on the graph that the command line names, and writes each vertex's
/// value.
///
/// A program needs a type `Vertex` and a function `compute`. It may also have these members:
///
///     static constexpr bool undirected = true;           // Every edge goes both ways, whatever the user says.
///     static constexpr int default_iterations = 20;      // It stops then, even if some vertices have not halted.
///     static constexpr double least_weight = 0;          // A lighter edge is refused with its file and line.
///     static constexpr bool ignores_weights = true;      // The user is told if the file has weights.
///     static constexpr bool values_are_ids = true;       // They are written as the files call those vertices.
///     static constexpr bool reads_in_edges = true;       // It may call Vertex::in_edges().
///     static constexpr bool changes_graph = true;        // It may add, remove and merge, and gets --output-graph.
///     static constexpr bool keeps_lightest_edge = true;  // A change leaves one edge from a vertex to another.
///     static constexpr bool keeps_findings = true;       // Checkpoints hold each peer's own member `findings`.
///     void options(bsp::Options&);                       // Declares flags of its own.
///     void setup(const bsp::graph::Partition&);          // Runs in each peer, once the graph is loaded.
///     void master(bsp::graph::Master&);                  // Runs between supersteps, and may set a member `state`.
template <class Program>
class App : public GraphApp {
 public:
  App() {
    if constexpr (requires { Program::default_iterations; }) iterations_ = Program::default_iterations;
  }

  void prepare(Job& job) override {
    GraphApp::prepare(job);
    if (!graph_output_.empty()) job.add_table<VertexId, std::pair<VertexId, double>>(changed_graph, graph_output_);
  }

 protected:
  /// The type of a vertex's value.
  using Value = Program::Vertex::Value;

  void own_options(Options& options) override {
    options.add("iterations", iterations_, "stop after this many supersteps beyond the first").at_least(0);
    if constexpr (requires { program_.options(options); }) program_.options(options);
    if (detail::ChangesGraph<Program> && !options.has("output-graph"))
      options.add("output-graph", graph_output_, "for a line of each edge that the graph has at the end");
  }

  [[nodiscard]] Needs needs(const Peer& /*peer*/) const override {
    using Weight = Program::Vertex::Weight;
    EdgeRules rules{.weighted = !std::same_as<Weight, Nothing> || !graph_output_.empty(),
                    .whole_weights = std::is_integral_v<Weight>};
    if constexpr (std::is_integral_v<Weight>) {
      rules.weight_bounds.emplace(std::numeric_limits<Weight>::min(), std::numeric_limits<Weight>::max());
    }
    if constexpr (requires { Program::least_weight; }) {
      rules.weight_bounds.emplace(Program::least_weight, rules.weight_bounds ? rules.weight_bounds->second : HUGE_VAL);
    }
    if constexpr (requires { Program::undirected; }) rules.undirected = Program::undirected;
    if constexpr (requires { Program::ignores_weights; }) rules.notes_unread_weights = Program::ignores_weights;
    return {rules, detail::ReadsInEdges<Program> ? Direction::out_and_in : Direction::out,
            sizeof(VertexId) + sizeof(Value) + 3 * sizeof(typename Program::Vertex::Message)};
  }

  std::filesystem::path add_output(Job& job, const std::filesystem::path& path) override {
    return job.add_table<VertexId, Value>(Results::output, path);
  }

  void run(Graph& graph, Results& results) override {
    const std::vector<Value> values = run_program(graph);
    if constexpr (requires { requires Program::values_are_ids; }) {
      results.write_ids("value", values);
    } else {
      results.write<Value>("value", values);
    }
    if constexpr (std::same_as<Value, VertexId> && !requires { Program::values_are_ids; }) {
      if (graph.ids().kind() != IdKind::numbers && graph.peer().index() == 0) {
        fmt::print(stderr,
                   "warning: the values are written as plain numbers; if they stand for vertices, the program "
                   "must declare `values_are_ids = true`\n");
      }
    }
    if (!graph_output_.empty()) results.write_edges(changed_graph);
  }

  /// Runs the program, which may replace `graph`, and returns the values of this peer's vertices. It stops after
  /// superstep `last`, unless the user has given `--iterations`.
  std::vector<Value> run_program(Graph& graph, int last = INT_MAX - 1) {
    [[maybe_unused]] const Partition partition(graph);
    if constexpr (requires { program_.setup(partition); }) program_.setup(partition);
    return typename Program::Vertex::Engine(graph, program_).run(program_, iterations_.value_or(last));
  }

  /// Returns true if the job is going on from a checkpoint that run_program() took, of a program that has no state or
  /// findings and does not change its graph.
  [[nodiscard]] static bool resumes_program(const Peer& peer) {
    return peer.resumes_with<std::vector<Value>, std::vector<std::uint32_t>>();
  }

  /// Returns the program, with the values of its flags and whatever it has found.
  [[nodiscard]] const Program& program() const { return program_; }
  /// Returns the value of `--iterations`, or else the program's default.
  [[nodiscard]] std::optional<int> iterations() const { return iterations_; }

 private:
  static constexpr TableOutput changed_graph{"graph"};

  Program program_;
  std::optional<int> iterations_;
  std::filesystem::path graph_output_;
};

}  // namespace bsp::graph
