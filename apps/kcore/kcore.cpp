// Core numbers, by peeling off the vertices of least degree.
#include <climits>
#include <numeric>

#include <bsp/graph/app.hpp>

namespace {

using namespace bsp::graph;

/// Returns the rows without loops, and with each neighbour once.
Rows distinct_neighbours(const Graph& graph) {
  const Rows& all = graph.out();
  const EdgeArray<std::uint32_t> kept = graph.store().allocate<std::uint32_t>(all.slots.size());
  std::vector<std::uint32_t> starts{0};
  LargeVector<std::uint32_t> last_seen_from(graph.slots().size(), no_vertex);
  std::uint32_t count = 0;
  for (std::uint32_t place = 0; place < graph.size(); ++place) {
    last_seen_from[graph.slots().own().begin + place] = place;
    for (const std::uint32_t& slot : all[place]) {
      read_ahead(&slot);
      kept[count] = slot;
      count += std::exchange(last_seen_from[slot], place) != place ? 1 : 0;
    }
    starts.push_back(count);
  }
  return {std::move(starts), kept.frozen(count), {}};
}

class Peeling {
 public:
  explicit Peeling(const Graph& graph)
      : graph_(graph),
        rows_(distinct_neighbours(graph)),
        first_slot_(static_cast<std::uint32_t>(graph.slots().own().begin)),
        degrees_(graph.slots().size()),
        cores_(graph.size(), unknown),
        left_(graph.size()) {
    std::iota(left_.begin(), left_.end(), 0);
    for (const std::uint32_t place : left_)
      degrees_[first_slot_ + place] = static_cast<std::int64_t>(rows_[place].size());
  }

  /// Returns the core number of each vertex, by place.
  std::vector<std::int64_t> run() && {
    for ([[maybe_unused]] const int round : graph_.peer().rounds(INT_MAX, degrees_, cores_, left_)) {
      std::int64_t least = INT64_MAX;
      for (const std::uint32_t place : left_) least = std::min(least, degrees_[first_slot_ + place]);
      const std::int64_t core = graph_.peer().all_reduce(least, bsp::Min{});
      if (core == INT64_MAX) break;
      std::ranges::copy_if(left_, std::back_inserter(leaving_),
                           [&](std::uint32_t place) { return degrees_[first_slot_ + place] == core; });
      peel(core);
      while (exchange_losses(core)) peel(core);
      std::erase_if(left_, [&](std::uint32_t place) { return cores_[place] != unknown; });
    }
    return std::move(cores_);
  }

 private:
  static constexpr std::int64_t unknown = -1;

  /// How many neighbours another peer's vertex has lost.
  struct Loss {
    std::uint32_t number;
    std::uint32_t count;
  };

  /// Removes the vertices that are leaving, and all of this peer's whose degree then falls to `core`.
  void peel(std::int64_t core) {
    for (std::size_t at = 0; at < leaving_.size(); ++at) {
      if (at + 4 < leaving_.size()) rows_.prefetch(leaving_[at + 4]);
      cores_[leaving_[at]] = core;
      for (const std::uint32_t slot : rows_[leaving_[at]]) {
        const std::int64_t degree = --degrees_[slot];
        if (degree == core) leaving_.push_back(slot - first_slot_);
        if (degree == -1) touched_ghosts_.push_back(slot);
      }
    }
    leaving_.clear();
  }

  /// Returns false if no peer had anything to tell.
  bool exchange_losses(std::int64_t core) {
    const Slots& slots = graph_.slots();
    std::vector<std::pair<bool, std::vector<Loss>>> outgoing(static_cast<std::size_t>(graph_.peer().count()),
                                                             {!touched_ghosts_.empty(), {}});
    for (const std::uint32_t slot : touched_ghosts_)
      outgoing[slots.owner(slot)].second.push_back(
          {slots.number(slot), static_cast<std::uint32_t>(-std::exchange(degrees_[slot], 0))});
    touched_ghosts_.clear();
    bool has_news = false;
    for (const auto& [has_losses, losses] : graph_.peer().all_to_all(std::move(outgoing))) {
      has_news = has_news || has_losses;
      for (const auto [number, count] : losses) {
        const std::uint32_t slot = slots.find(number);
        if (degrees_[slot] > core && degrees_[slot] - count <= core) leaving_.push_back(slot - first_slot_);
        degrees_[slot] -= count;
      }
    }
    return has_news;
  }

  const Graph& graph_;
  Rows rows_;
  std::uint32_t first_slot_;
  /// By slot, the neighbours that are left. A ghost counts down from 0 until its owner is told.
  LargeVector<std::int64_t> degrees_;
  std::vector<std::int64_t> cores_;
  std::vector<std::uint32_t> left_;
  std::vector<std::uint32_t> leaving_;
  std::vector<std::uint32_t> touched_ghosts_;
};

class CoreNumbers final : public GraphApp {
  void own_options(bsp::Options& options) override {
    options.describe(
        "Gives each vertex the largest k such that it is in a subgraph whose vertices all have k neighbours.");
  }

  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.direction = Direction::both_ways, .bytes_for_a_slot = 32};
  }

  void run(Graph& graph, Results& results) override {
    const std::vector<std::int64_t> cores = Peeling(graph).run();
    results.write<std::int64_t>("core", cores);
    const std::int64_t deepest = graph.peer().all_reduce(cores.empty() ? 0 : std::ranges::max(cores), bsp::Max{});
    const auto members = graph.peer().all_reduce(std::ranges::count(cores, deepest), bsp::Sum{});
    results.say("The innermost core is the {}-core, with {} of {} vertices", deepest, members, graph.vertex_count());
    results.add_figure("degeneracy", static_cast<double>(deepest));
  }
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<CoreNumbers>(argc, argv); }
