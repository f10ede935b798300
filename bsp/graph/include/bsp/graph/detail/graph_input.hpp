#pragma once

#include <bsp/graph/needs.hpp>

namespace bsp::graph {
struct Reading;
}

namespace bsp::graph::detail {

struct InputForms;

/// Gives an app the flags that name its graph, and reads the files that they name.
class GraphInput {
 public:
  void add_to(Options& options);
  /// Adds the flags that an app may have had for itself before they existed. It comes after those of the app.
  void add_unless_taken(Options& options);
  void prepare(Job& job) const;

  /// A collective. With `is_silent`, the user gets no notes on the files. Throws InputError.
  [[nodiscard]] Graph load(Peer& peer, Needs needs, bool is_silent = false) const;

  [[nodiscard]] const Paths& edges() const { return edges_; }
  [[nodiscard]] bool undirected() const { return undirected_; }

 private:
  void prepare_edges(Job& job, InputForms& forms) const;
  void read(Peer& peer, const EdgeRules& rules, Reading reading, EdgeSink& sink) const;

  Paths edges_;
  Paths vertices_;
  std::filesystem::path weights_;
  std::string ids_ = "auto";
  bool undirected_ = false;
  bool adjacency_ = false;
  bool metis_ = false;
};

}  // namespace bsp::graph::detail
