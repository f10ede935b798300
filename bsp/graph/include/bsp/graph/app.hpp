/// \file
/// The frame of an app that works on the arrays of a Graph. A vertex program needs only <bsp/graph.hpp>.
#pragma once

#include <bsp/bsp.hpp>
#include <bsp/graph/detail/graph_input.hpp>
#include <bsp/graph/results.hpp>

namespace bsp::graph {

/// An app that takes the flags of every graph app, loads the graph, and writes and prints what run() finds.
class GraphApp : public bsp::App {
 public:
  void options(Options& options) override;
  void prepare(Job& job) override;
  void bsp(Peer& peer) override;
  void finish(Job& job) override;

 protected:
  /// Declares the app's own flags.
  virtual void own_options(Options& /*options*/) {}
  /// Says how the graph is to be loaded. It runs in each peer.
  [[nodiscard]] virtual Needs needs(const Peer& /*peer*/) const { return {}; }
  /// Does the work of one peer.
  virtual void run(Graph& graph, Results& results) = 0;
  /// Declares Results::output, and returns where it will be. An app whose values are not numbers overrides it.
  virtual std::filesystem::path add_output(Job& job, const std::filesystem::path& path) {
    return job.add_table<VertexId, double>(Results::output, path);
  }
  /// Returns what the output holds, for `--help`.
  [[nodiscard]] virtual std::string_view contents() const { return "each vertex and its value"; }

  /// Returns true if the user has given `--undirected`.
  [[nodiscard]] bool is_undirected() const { return input_.undirected(); }

 private:
  detail::GraphInput input_;
  std::filesystem::path output_;
  std::size_t top_ = 0;
};

/// A collective that reads lines of a vertex and perhaps a number, which is otherwise 1. It returns the sum of the
/// numbers for each of this peer's vertices, by place. Throws InputError if a number breaks `rules` or the graph lacks
/// a vertex.
std::vector<double> read_vertex_values(const Graph& graph, const LineInput& input, EdgeRules rules);

}  // namespace bsp::graph
