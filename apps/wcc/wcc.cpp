// Each peer joins what its own edges connect, by union-find, and the peers then join their sets.
#include <numeric>

#include <bsp/graph.hpp>

namespace {

using namespace bsp::graph;

/// Labels spread by one edge in each superstep. It serves `--iterations`, and the checkpoints that it has taken.
struct SpreadingLabels {
  using Vertex = bsp::graph::Vertex<VertexId, VertexId, bsp::Min>;
  static constexpr bool undirected = true;
  static constexpr bool values_are_ids = true;

  static void options(bsp::Options& options) {
    options.describe("Labels each vertex with the least id in its weakly connected component.");
  }

  static void compute(Vertex& vertex, std::span<const VertexId> labels) {
    vertex.vote_to_halt();
    if (vertex.superstep() > 0 && labels[0] >= vertex.value()) return;
    vertex.value() = vertex.superstep() == 0 ? vertex.id() : labels[0];
    vertex.send_to_neighbours(vertex.value());
  }
};

/// Sets of slots, each of which has its least slot as its root.
class Forest {
 public:
  explicit Forest(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  /// Puts `slot` and all of `others` into one set.
  void join(std::uint32_t slot, std::span<const std::uint32_t> others) {
    std::uint32_t* const parents = parents_.data();
    std::uint32_t root = root_of(slot);
    for (const std::uint32_t other : others) {
      // Once a large set has formed, nearly every edge ends here.
      if (parents[other] == root) [[likely]]
        continue;
      const std::uint32_t other_root = root_of(other);
      parents[std::max(root, other_root)] = std::min(root, other_root);
      root = std::min(root, other_root);
      parents[other] = root;
    }
    parents[slot] = root;
  }

  /// Returns the root of each slot.
  LargeVector<std::uint32_t> roots() && {
    // A parent is less than its child, so it already points at its root.
    for (std::uint32_t& parent : parents_) parent = parents_[parent];
    return std::move(parents_);
  }

 private:
  std::uint32_t root_of(std::uint32_t slot) {
    for (std::uint32_t parent = parents_[slot]; parent != parents_[parent]; parent = parents_[slot])
      slot = parents_[slot] = parents_[parent];
    return parents_[slot];
  }

  LargeVector<std::uint32_t> parents_;
};

/// Returns, by place, the least number in each vertex's component.
std::vector<std::uint32_t> find_components(const Graph& graph) {
  const Slots& slots = graph.slots();
  const auto first_slot = static_cast<std::uint32_t>(slots.own().begin);
  const Rows& edges = graph.out();
  Forest forest(slots.size());
  for (std::uint32_t place = 0; place < graph.size(); ++place) forest.join(first_slot + place, edges[place]);
  LargeVector<std::uint32_t> roots = std::move(forest).roots();
  for (std::uint32_t& root : roots) root = slots.number(root);

  std::vector<std::uint32_t> leaders(roots.begin() + first_slot, roots.begin() + first_slot + graph.size());
  std::vector<Link> links;
  slots.collect<std::uint32_t>(roots, [&](std::size_t slot, std::uint32_t theirs) {
    std::uint32_t& ours = leaders[slot - first_slot];
    const std::uint32_t number = slots.number(static_cast<std::uint32_t>(slot));
    if (ours == number) ours = theirs;
    if (ours == theirs || theirs == number) return;
    if (links.empty() || links.back().one != ours || links.back().other != theirs) links.push_back({ours, theirs});
  });
  join_sets(graph.numbering(), leaders, std::move(links));
  return leaders;
}

class Components final : public App<SpreadingLabels> {
  [[nodiscard]] bool runs_program(const bsp::Peer& peer) const { return iterations() || resumes_program(peer); }

  [[nodiscard]] Needs needs(const bsp::Peer& peer) const override {
    return runs_program(peer) ? App::needs(peer) : Needs{.direction = Direction::either_way};
  }

  void run(Graph& graph, Results& results) override {
    if (runs_program(graph.peer())) return results.write_ids("component", run_program(graph));
    results.write_groups("component", "components", find_components(graph));
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Components>(argc, argv); }
