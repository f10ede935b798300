/// \file
/// Vertex programs. Link bsp::graph, and start with docs/graphs.md.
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

#include <strings.h>

#include <chrono>
#include <climits>
#include <cmath>
#include <limits>

#include <bsp/bsp.hpp>
#include <bsp/graph/partition.hpp>
#include <bsp/graph/vertex.hpp>

namespace bsp::graph {

/// The app that runs the vertex program `Program` on the graph that the command line names, and writes each vertex's
/// value.
///
/// A program needs a type `Vertex` and a function `compute`. It may also have these members:
///
///     static constexpr bool undirected = true;       // Every edge goes both ways, whatever the user says.
///     static constexpr int default_iterations = 20;  // It stops then, even if some vertices have not halted.
///     static constexpr double least_weight = 0;      // A lighter edge is refused with its file and line.
///     static constexpr bool ignores_weights = true;  // The user is told if the file has weights.
///     void options(bsp::Options&);                   // Declares flags of its own.
///     void setup(const bsp::graph::Partition&);      // Runs in each peer, once the graph is loaded.
template <class Program>
class App : public bsp::App {
 public:
  App() {
    if constexpr (requires { Program::default_iterations; }) iterations_ = Program::default_iterations;
  }

  void options(Options& options) override {
    input_.add_to(options);
    options.add("output,o", output_, "for a line of each vertex and its value, in the order of the vertices");
    options.add("iterations", iterations_, "stop after this many supersteps beyond the first").at_least(0);
    if constexpr (requires { program_.options(options); }) program_.options(options);
    input_.add_unless_taken(options);
  }

  void prepare(Job& job) override {
    input_.prepare(job);
    output_ = writes_lines() ? job.add_output(lines, output_) : job.add_output(records, output_);
  }

  void bsp(Peer& peer) override {
    const auto start = Clock::now();
    detail::Shard graph(peer, input_, rules());
    if constexpr (requires { program_.setup(Partition(graph)); }) program_.setup(Partition(graph));
    const auto loaded = Clock::now();
    const std::vector<Value> values =
        typename Vertex::Engine(peer, graph).run(program_, iterations_.value_or(INT_MAX - 1));
    if (peer.index() == 0) {
      peer.counter("graph.load.microseconds") = (loaded - start) / std::chrono::microseconds(1);
      peer.counter("graph.run.microseconds") = (Clock::now() - loaded) / std::chrono::microseconds(1);
    }
    peer.counter("graph.vertices") = static_cast<std::int64_t>(values.size());
    peer.counter("graph.edges") = static_cast<std::int64_t>(graph.targets().size());
    write(peer, graph.ids(), values);
  }

  void finish(Job& job) override {
    job.publish();
    job.log("The values of {} vertices are in {}", job.counter("graph.vertices"), output_.string());
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Vertex = Program::Vertex;
  using Value = Vertex::Value;

  static constexpr LineOutput lines{"values"};
  static constexpr Output<VertexId, Value> records{"values"};

  static EdgeRules rules() {
    using Weight = Vertex::Weight;
    EdgeRules rules{.weighted = !std::same_as<Weight, Nothing>, .whole_weights = std::is_integral_v<Weight>};
    if constexpr (std::is_integral_v<Weight>) {
      rules.weight_bounds.emplace(std::numeric_limits<Weight>::min(), std::numeric_limits<Weight>::max());
    }
    if constexpr (requires { Program::least_weight; }) {
      rules.weight_bounds.emplace(Program::least_weight, rules.weight_bounds ? rules.weight_bounds->second : HUGE_VAL);
    }
    if constexpr (requires { Program::undirected; }) rules.undirected = Program::undirected;
    if constexpr (requires { Program::ignores_weights; }) rules.notes_unread_weights = Program::ignores_weights;
    return rules;
  }

  [[nodiscard]] bool writes_lines() const {
    return Textual<Value> && (output_.empty() || ::strcasecmp(output_.extension().c_str(), ".txt") == 0);
  }

  void write(Peer& peer, std::span<const VertexId> ids, const std::vector<Value>& values) const {
    const bool as_lines = writes_lines();
    std::string line;
    for (std::size_t index = 0; index < ids.size(); ++index) {
      if (!as_lines) {
        peer.write(records, ids[index], values[index]);
      } else if constexpr (Textual<Value>) {
        line.clear();
        TextCodec<VertexId>::format(line, ids[index]);
        TextCodec<Value>::format(line += ' ', values[index]);
        // As LDBC Graphalytics and Java spell it.
        if (std::is_floating_point_v<Value> && line.ends_with("inf")) line.replace(line.size() - 3, 3, "Infinity");
        peer.write(lines, line);
      }
    }
  }

  Program program_;
  detail::GraphInput input_;
  std::filesystem::path output_;
  std::optional<int> iterations_;
};

}  // namespace bsp::graph
