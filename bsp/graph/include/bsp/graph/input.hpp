// Reading graphs from text: edge lists, adjacency lists and Matrix Market.
#pragma once

#include <cstdint>

#include <bsp/job.hpp>
#include <bsp/options.hpp>
#include <bsp/peer.hpp>

namespace bsp::graph {

using VertexId = std::uint64_t;

struct EdgeRules {
  /// Without it, weights are not read. With it, an edge that has none weighs 1.
  bool weighted = false;
  bool whole_weights = false;
  /// The least and the greatest weight. With them, NaN is refused too.
  std::optional<std::pair<double, double>> weight_bounds{};
  /// The sink adds the reverse edges itself, so a symmetric matrix's other half is not given.
  bool undirected = false;
  /// Each line is a vertex and then its neighbours.
  bool adjacency = false;
  /// The rows and columns of a matrix are not given as vertices.
  bool edges_only = false;
  /// Tells the user if the file has weights, for an algorithm that might be expected to use them and does not.
  bool notes_unread_weights = false;
};

/// Takes what is read, in the order of the files.
class EdgeSink {
 public:
  virtual ~EdgeSink() = default;
  /// A vertex that may have no edge.
  virtual void vertex(VertexId /*id*/) {}
  virtual void edge(VertexId source, VertexId target, double weight) = 0;
};

/// A collective in which each peer reads its split of `input`. Throws InputError, with the file and the line.
void read_edges(Peer& peer, const LineInput& input, EdgeRules rules, EdgeSink& sink);

namespace detail {

/// As read_edges, for a file with a vertex on each line.
void read_vertices(Peer& peer, const LineInput& input, EdgeSink& sink);

/// Gives an app the flags --edges, --vertices, --undirected and --adjacency.
class GraphInput {
 public:
  /// From `options`, from `prepare`, and from a peer.
  void add_to(Options& options);
  void prepare(Job& job) const;
  void read(Peer& peer, EdgeRules rules, EdgeSink& sink) const;

  [[nodiscard]] bool undirected() const { return undirected_; }
  /// Of this peer's split of the edges.
  [[nodiscard]] static std::size_t bytes(Peer& peer);

 private:
  Paths edges_;
  Paths vertices_;
  bool undirected_ = false;
  bool adjacency_ = false;
};

}  // namespace detail

}  // namespace bsp::graph
