/// \file
/// Reading graphs from text: edge lists, adjacency lists, Matrix Market, METIS and DIMACS.
#pragma once

#include <cstdint>

#include <bsp/graph/ids.hpp>
#include <bsp/job.hpp>
#include <bsp/options.hpp>
#include <bsp/peer.hpp>

namespace bsp::graph {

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
  /// The flag that would have the app use them, which that note then names.
  std::string_view flag_for_weights{};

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
/// Throws InputError, which names the file and the line, if the text is not a graph, breaks `rules`, or has ids
/// that are not numbers from 0 on.
void read_edges(Peer& peer, const LineInput& input, EdgeRules rules, EdgeSink& sink);

}  // namespace bsp::graph
