// If all vertices moved at once, neighbours would swap their communities for ever. So a pass deals them out over
// several turns. In each, the owners propose moves, and every peer then makes the same of those in the same order, so
// that the result does not depend on who owns what.
#include "local_moving.hpp"

#include <numeric>

#include <bsp/folds.hpp>

#include "link_totals.hpp"

namespace louvain {
namespace {

using bsp::graph::Graph;
using bsp::graph::LargeVector;

/// The last step of SplitMix64.
std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

struct Move {
  std::uint32_t vertex;
  std::uint32_t to;
  /// The weight of the vertex's edges into its new community, less that into its old one.
  double links_gained;
};

class Mover {
 public:
  Mover(const Graph& graph, std::span<const double> strengths, double resolution)
      : graph_(graph),
        first_slot_(static_cast<std::uint32_t>(graph.slots().own().begin)),
        strengths_(strengths),
        total_(std::accumulate(strengths.begin(), strengths.end(), 0.0)),
        resolution_(resolution),
        communities_(strengths.size()),
        sizes_(strengths.size(), 1),
        totals_(strengths.begin(), strengths.end()),
        of_slots_(graph.slots().size()),
        is_unsettled_(of_slots_.size(), 1),
        links_(strengths.size()) {
    std::iota(communities_.begin(), communities_.end(), 0);
    for (std::uint32_t slot = 0; slot < of_slots_.size(); ++slot) of_slots_[slot] = graph.slots().number(slot);
  }

  Communities run(std::uint64_t seed) && {
    constexpr int most_passes = 100;
    // A pass that adds less than this share of the level's gain leaves the rest to the next level.
    constexpr double least_share = 1e-3;
    for (int pass = 0; pass < most_passes && total_ > 0; ++pass) {
      const double before = gain_;
      for (const std::vector<std::uint32_t>& places : deal_turns(seed = scrambled(seed + 1))) take_turn(places);
      if (gain_ - before <= least_share * gain_) break;
      graph_.slots().fold(std::span(is_unsettled_), bsp::Max{});
    }
    return {std::move(*this).membership(), gain_};
  }

 private:
  /// Numbers the communities that have any vertices from 0, in their order.
  Membership membership() && {
    LargeVector<std::uint32_t> numbers = std::move(sizes_);
    for (std::uint32_t count = 0; std::uint32_t& number : numbers) count += std::exchange(number, count) == 0 ? 0 : 1;
    Membership own(graph_.size());
    for (std::uint32_t place = 0; place < own.size(); ++place) own[place] = numbers[of_slots_[first_slot_ + place]];
    return own;
  }

  /// Only a vertex whose neighbour has moved since its last turn gets another.
  std::vector<std::vector<std::uint32_t>> deal_turns(std::uint64_t seed) {
    constexpr std::size_t turn_count = 16;
    std::vector<std::vector<std::uint32_t>> turns(turn_count);
    const std::size_t first_number = graph_.numbering().own().begin;
    const bsp::graph::Rows& rows = graph_.out();
    for (std::uint32_t place = 0; place < graph_.size(); ++place) {
      if (is_unsettled_[first_slot_ + place] != 0 && !rows[place].empty())
        turns[scrambled(seed + first_number + place) % turn_count].push_back(place);
    }
    std::ranges::fill(is_unsettled_, 0);
    return turns;
  }

  /// Returns the weight that chance alone would put between a vertex and a community of that total.
  [[nodiscard]] double expected(std::uint32_t vertex, double total) const {
    return resolution_ * strengths_[vertex] * (total / total_);
  }

  void propose(std::uint32_t place, std::vector<Move>& moves) {
    const std::uint32_t vertex = graph_.slots().number(first_slot_ + place);
    const std::uint32_t from = communities_[vertex];
    links_.add_row(graph_.out(), place, first_slot_ + place, of_slots_.data());
    const double kept = links_.of(from);
    double best_score = kept - expected(vertex, totals_[from] - strengths_[vertex]);
    Move best{vertex, from, 0};
    const double rate = expected(vertex, 1);
    links_.drain([&](std::uint32_t community, double links) {
      if (links <= best_score || community == from) return;
      const double score = links - rate * totals_[community];
      if (score <= best_score) return;
      best_score = score;
      best = {vertex, community, links - kept};
    });
    if (best.to != from) moves.push_back(best);
  }

  void take_turn(std::span<const std::uint32_t> places) {
    std::vector<Move> moves;
    const bsp::graph::Rows& rows = graph_.out();
    for (std::size_t at = 0; at < places.size(); ++at) {
      if (at + 4 < places.size()) rows.prefetch(places[at + 4]);
      propose(places[at], moves);
    }
    for (const bsp::Array<Move>& some : graph_.peer().all_gather(bsp::Array<Move>(std::move(moves)))) {
      for (const Move& move : some) make(move);
    }
  }

  /// The moves before it in this turn may have taken away its gain, or its whole community.
  void make(const Move& move) {
    const std::uint32_t from = communities_[move.vertex];
    const double strength = strengths_[move.vertex];
    const double gain = move.links_gained - expected(move.vertex, totals_[move.to] - totals_[from] + strength);
    const std::uint32_t slot = graph_.slots().find(move.vertex);
    const bool is_own = slot - first_slot_ < graph_.size();
    if (sizes_[move.to] == 0 || gain <= 1e-12 * strength) {
      if (is_own) is_unsettled_[slot] = 1;
      return;
    }
    gain_ += 2 * gain / total_;
    communities_[move.vertex] = move.to;
    --sizes_[from];
    ++sizes_[move.to];
    totals_[from] -= strength;
    totals_[move.to] += strength;
    if (slot != bsp::graph::no_vertex) of_slots_[slot] = move.to;
    if (!is_own) return;
    for (std::uint8_t* const is_unsettled = is_unsettled_.data();
         const std::uint32_t neighbour : graph_.out()[slot - first_slot_])
      is_unsettled[neighbour] = 1;
  }

  const Graph& graph_;
  std::uint32_t first_slot_;
  std::span<const double> strengths_;
  double total_;
  double resolution_;
  double gain_ = 0;
  /// These three are by number, and the same in every peer.
  LargeVector<std::uint32_t> communities_;
  LargeVector<std::uint32_t> sizes_;
  LargeVector<double> totals_;
  /// These two are by slot.
  LargeVector<std::uint32_t> of_slots_;
  LargeVector<std::uint8_t> is_unsettled_;
  LinkTotals links_;
};

}  // namespace

Communities move_vertices(const Level& level, double resolution, std::uint64_t seed) {
  return Mover(level.graph, level.strengths, resolution).run(seed);
}

}  // namespace louvain
