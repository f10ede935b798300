// Community detection by label propagation, as LDBC Graphalytics defines it.
#include <bsp/graph/app.hpp>

namespace {

using namespace bsp::graph;

/// Finds the most frequent label among a vertex's neighbours, and of several the least.
class Poll {
 public:
  std::uint32_t winner(std::span<const std::uint32_t> neighbours, const std::uint32_t* labels,
                       std::uint32_t favourite) {
    if (neighbours.size() <= few) return neighbours.empty() ? favourite : winner_of_few<few>(neighbours, labels);
    // Most vertices keep their label, or follow the one before them, with a majority that needs no table.
    std::size_t for_favourite = 0;
    std::size_t for_last = 0;
    for (const std::uint32_t& slot : neighbours) {
      read_ahead(&slot);
      for_favourite += labels[slot] == favourite ? 1 : 0;
      for_last += labels[slot] == last_ ? 1 : 0;
    }
    if (2 * for_favourite > neighbours.size()) return favourite;
    if (2 * for_last > neighbours.size()) return last_;

    const std::size_t size = std::bit_ceil(2 * neighbours.size());
    tallies_.assign(size, {});
    Tally best;
    for (const std::uint32_t slot : neighbours) {
      const std::uint32_t label = labels[slot];
      constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
      std::size_t probe = label * golden_ratio >> (64 - std::countr_zero(size));
      while (tallies_[probe].votes != 0 && tallies_[probe].label != label) probe = (probe + 1) & (size - 1);
      const Tally tally = tallies_[probe] = {label, tallies_[probe].votes + 1};
      if (tally.rank() > best.rank()) best = tally;
    }
    return last_ = best.label;
  }

 private:
  struct Tally {
    std::uint32_t label = 0;
    std::uint32_t votes = 0;

    [[nodiscard]] std::uint64_t rank() const { return std::uint64_t{votes} << 32 | ~label; }
  };

  static constexpr std::size_t few = 6;

  /// Compares each label with every other. Each number of neighbours up to `Count` has its own code, without loops.
  template <std::size_t Count>
  static std::uint32_t winner_of_few(std::span<const std::uint32_t> neighbours, const std::uint32_t* labels) {
    if constexpr (Count > 1) {
      if (neighbours.size() < Count) return winner_of_few<Count - 1>(neighbours, labels);
    }
    std::uint64_t best = 0;
#pragma GCC unroll few
    for (std::size_t one = 0; one < Count; ++one) {
      // The first neighbour with a label counts all of its votes, so the others need not look back.
      Tally tally{labels[neighbours[one]], 1};
#pragma GCC unroll few
      for (std::size_t other = one + 1; other < Count; ++other)
        tally.votes += labels[neighbours[other]] == tally.label ? 1 : 0;
      best = std::max(best, tally.rank());
    }
    return ~static_cast<std::uint32_t>(best);
  }

  std::vector<Tally> tallies_;
  std::uint32_t last_ = 0;
};

class LabelPropagation final : public GraphApp {
  void own_options(bsp::Options& options) override {
    options.describe("Finds communities by having each vertex take the most frequent label among its neighbours.");
    options.add("iterations", iterations_, "how often all vertices do so").at_least(0);
  }

  [[nodiscard]] Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.rules = {.notes_unread_weights = true}, .direction = Direction::both_ways};
  }

  void run(Graph& graph, Results& results) override {
    const Slots& slots = graph.slots();
    LargeVector<std::uint32_t> labels(slots.size());
    for (std::uint32_t slot = 0; slot < labels.size(); ++slot) labels[slot] = slots.number(slot);
    const auto own = [&] { return std::span(labels).subspan(slots.own().begin, graph.size()); };
    std::vector<std::uint32_t> next(graph.size());
    const Rows& neighbours = graph.out();
    Poll poll;
    for ([[maybe_unused]] const int round : graph.peer().rounds(iterations_, labels)) {
      const std::span<std::uint32_t> present = own();
      for (std::uint32_t place = 0; place < next.size(); ++place)
        next[place] = poll.winner(neighbours[place], labels.data(), present[place]);
      if (graph.peer().all_reduce(std::ranges::equal(next, present), std::logical_and{})) break;
      std::ranges::copy(next, present.begin());
      slots.share(std::span(labels));
    }
    results.write_groups("community", "communities", own());
  }

  int iterations_ = 10;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<LabelPropagation>(argc, argv); }
