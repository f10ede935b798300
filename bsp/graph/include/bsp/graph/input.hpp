/// \file
/// Reading graphs from text: edge lists, adjacency lists and Matrix Market.
#pragma once

#include <cstdint>

#include <bsp/job.hpp>
#include <bsp/options.hpp>
#include <bsp/peer.hpp>

namespace bsp::graph {

/// A vertex's number, as the input files give it. The numbers need not be consecutive.
using VertexId = std::uint64_t;

/// Tells read_edges() what to read, and what to refuse.
struct EdgeRules {
  /// If it is true, weights are read, and an edge that has none weighs 1.
  bool weighted = false;
  /// If it is true, a weight with a fraction is refused.
  bool whole_weights = false;
  /// The least and the greatest weight that are allowed. If they are set, NaN is refused too.
  std::optional<std::pair<double, double>> weight_bounds{};
  /// Set it if the sink adds the reverse of each edge itself. The other half of a symmetric matrix is then not given.
  bool undirected = false;
  /// If it is true, each line holds a vertex and then its neighbours.
  bool adjacency = false;
  /// If it is true, the rows and columns of a Matrix Market file are not passed to EdgeSink::vertex().
  bool edges_only = false;
  /// If it is true, the user is told of weights that are not read. Set it for an algorithm that might be expected to
  /// use them.
  bool notes_unread_weights = false;

  /// Returns true if an edge may have this weight.
  [[nodiscard]] bool allows(double weight) const;
  /// Returns what a weight that is not allowed should have been, such as "a whole number".
  [[nodiscard]] std::string expected_of(double weight) const;
};

/// Takes what read_edges() reads, in the order of the files. It is called on the reader's thread.
class EdgeSink {
 public:
  virtual ~EdgeSink() = default;
  /// Takes a vertex that the file names, and that may have no edge. By default it does nothing.
  virtual void vertex(VertexId /*id*/) {}
  /// Takes one edge. Loops and repeated edges are passed on like any other.
  virtual void edge(VertexId source, VertexId target, double weight) = 0;
};

/// Reads this peer's split of `input` into `sink`. It is a collective, so every peer must call it, and it blocks until
/// all have.
///
/// Throws InputError, which names the file and the line, if the text is not a graph or breaks `rules`.
void read_edges(Peer& peer, const LineInput& input, EdgeRules rules, EdgeSink& sink);

namespace detail {

/// As read_edges, for a file with a vertex on each line.
void read_vertices(Peer& peer, const LineInput& input, EdgeSink& sink);

/// Gives an app the flags that name its graph.
class GraphInput {
 public:
  void add_to(Options& options);
  /// Adds the flags that an app may have had for itself before they existed. It comes after those of the app.
  void add_unless_taken(Options& options);
  void prepare(Job& job) const;
  void read(Peer& peer, EdgeRules rules, EdgeSink& sink) const;

  [[nodiscard]] bool undirected() const { return undirected_; }
  /// Of this peer's split of the edges.
  [[nodiscard]] static std::size_t bytes(Peer& peer);

 private:
  Paths edges_;
  Paths vertices_;
  std::filesystem::path weights_;
  bool undirected_ = false;
  bool adjacency_ = false;
};

}  // namespace detail

}  // namespace bsp::graph
