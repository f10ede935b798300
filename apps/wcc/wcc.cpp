// Each peer joins what its own edges connect, by union-find, and the peers then join their sets.
#include <bsp/graph.hpp>

#include "../common/slot_sets.hpp"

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

/// Joins the ends of all of this peer's edges.
///
/// Most edges of a social or a web graph lie within one giant component. A byte for each slot, which stays in the
/// cache, says that it is connected to the vertex of highest degree. A row that touches such a slot only has to set
/// those bytes.
void join_own_edges(const Graph& graph, apps::SlotSets& sets) {
  if (graph.size() == 0) return;
  const Rows& rows = graph.out();
  const auto first_slot = static_cast<std::uint32_t>(graph.slots().own().begin);
  const auto places = std::views::iota(0U, graph.size());
  const std::uint32_t hub =
      first_slot + std::ranges::max(places, {}, [&](std::uint32_t place) { return rows[place].size(); });
  enum class Part : std::uint8_t { unknown, giant };
  LargeVector<Part> parts(graph.slots().size());
  parts[hub] = Part::giant;
  const auto is_in_giant = [&](std::uint32_t slot) { return parts[slot] == Part::giant; };
  for (const std::uint32_t place : places) {
    const std::uint32_t own = first_slot + place;
    const std::span<const std::uint32_t> row = rows[place];
    if (!is_in_giant(own) && std::ranges::none_of(row, is_in_giant)) {
      for (const std::uint32_t slot : row) sets.join(own, slot);
      continue;
    }
    parts[own] = Part::giant;
    for (const std::uint32_t& slot : row) {
      read_ahead(&slot);
      parts[slot] = Part::giant;
    }
  }
  for (std::uint32_t slot = 0; slot < parts.size(); ++slot) {
    if (is_in_giant(slot)) sets.join(hub, slot);
  }
}

/// Returns, by place, the least number in each vertex's component.
std::vector<std::uint32_t> find_components(const Graph& graph) {
  const Slots& slots = graph.slots();
  const auto first_slot = static_cast<std::uint32_t>(slots.own().begin);
  apps::SlotSets sets(slots.size());
  join_own_edges(graph, sets);
  const std::span<std::uint32_t> roots = sets.roots();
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
