// Delta-stepping. Each peer settles its vertices in nearly Dijkstra's order, and the peers exchange offers after a span
// of distances. That span widens while the rounds have little work, as in a road network, and narrows when they have
// much, which a late offer would make them repeat.
#include "delta_stepping.hpp"

#include <climits>

#include <bsp/folds.hpp>

#include "bucket_queue.hpp"
#include "horizon.hpp"
#include "offer_filter.hpp"

namespace sssp {
namespace {

using bsp::graph::Graph;
using bsp::graph::LargeVector;

/// A distance for another peer's vertex.
struct Offer {
  double distance;
  std::uint64_t number;
};

/// What a peer tells another at the end of a round.
struct News {
  /// The least distance that it has queued or offered to anyone.
  double least;
  std::uint64_t edges_followed;
  bsp::Array<Offer> offers;

  auto fields() { return std::tie(least, edges_followed, offers); }
};

/// Returns the median of a sample of this peer's weights that are above 0 and finite, or infinity if it finds none.
double typical_weight(const Graph& graph) {
  constexpr std::size_t samples = 1000;
  const bsp::graph::Rows& out = graph.out();
  std::vector<double> weights;
  for (std::size_t edge = 0; edge < out.slots.size(); edge += out.slots.size() / samples + 1) {
    if (out.weights[edge] > 0 && std::isfinite(out.weights[edge])) weights.push_back(out.weights[edge]);
  }
  std::ranges::sort(weights);
  return weights.empty() ? HUGE_VAL : weights[weights.size() / 2];
}

/// A collective. It returns a width at which about one in two vertices has an edge that fits within a bucket.
double choose_width(const Graph& graph, double typical_weight) {
  const double degree = static_cast<double>(graph.edge_count()) / std::max(graph.size(), 1U);
  const double width = graph.peer().all_reduce(typical_weight / std::max(2 * degree, 1.0), bsp::Min{});
  return std::isnormal(width) ? width : 1;
}

class Search {
 public:
  Search(const Graph& graph, double typical_weight)
      : graph_(graph),
        first_slot_(static_cast<std::uint32_t>(graph.slots().own().begin)),
        width_(choose_width(graph, typical_weight)),
        distances_(graph.slots().size(), HUGE_VAL),
        horizon_(Horizon::plan(graph, typical_weight)),
        filter_(graph.out(), distances_.size(), width_),
        queue_(width_) {}

  LargeVector<double> run(std::optional<std::uint32_t> source) && {
    if (source) offer(*source, 0);
    double least = 0;
    double buckets = 1;
    for ([[maybe_unused]] const int round :
         graph_.peer().rounds(INT_MAX, distances_, queue_, horizon_, least, buckets)) {
      std::uint64_t followed = 0;
      // A round that turns out to have much work ends early, since its span was too wide.
      while (followed < 4 * edges_for_a_round && queue_.take(least + (buckets - 0.5) * width_, visits_))
        followed += graph_.out().weights.visit([&](auto weights) { return follow_edges(weights); });
      std::tie(least, followed) = exchange_offers(followed);
      horizon_.after_round(followed, least);
      if (horizon_.is_reached(least)) {
        horizon_.lift(graph_, distances_, queue_);
        least = graph_.peer().all_reduce(queue_.least(), bsp::Min{});
      }
      if (least == HUGE_VAL) break;
      if (followed < edges_for_a_round / 2) buckets = std::min(2 * buckets, 0x1p40);
      if (followed > 2 * edges_for_a_round) buckets = std::max(std::floor(buckets / 8), 1.0);
    }
    return std::move(distances_);
  }

 private:
  /// That many take several times as long as a barrier.
  static constexpr std::uint64_t edges_for_a_round = 1 << 14;

  static constexpr std::size_t batch_size = OfferFilter::batch_size;

  bool improve(std::uint32_t slot, double distance) {
    if (distance >= distances_[slot]) return false;
    distances_[slot] = distance;
    filter_.note(slot, distance);
    return true;
  }

  /// Keeps the visits that no better distance has overtaken.
  void drop_stale_visits() {
    const double* const distances = distances_.data() + first_slot_;
    std::size_t kept = 0;
    for (std::size_t at = 0; at < visits_.size(); ++at) {
      if (at + 32 < visits_.size()) __builtin_prefetch(distances + visits_[at + 32].place);
      const Visit visit = visits_[kept] = visits_[at];
      kept += visit.distance <= distances[visit.place] ? 1 : 0;
    }
    visits_.resize(kept);
  }

  void offer(std::uint32_t place, double distance) {
    if (improve(first_slot_ + place, distance)) queue_.push({distance, place});
  }

  /// Keeps ahead in a long row, of which Rows::prefetch() has fetched the start.
  template <class Weights>
  [[gnu::always_inline]] static void prefetch_batch(const std::uint32_t* slots, Weights weights, std::size_t first) {
    for (std::size_t edge = first; edge < first + batch_size; edge += 16) {
      __builtin_prefetch(slots + edge);
      if constexpr (std::is_pointer_v<Weights>) __builtin_prefetch(weights + edge);
    }
  }

  template <class Weights>
  std::uint64_t follow_edges(Weights weights) {
    const std::uint32_t* const starts = graph_.out().starts.data();
    const std::uint32_t* const slots = graph_.out().slots.data();
    drop_stale_visits();
    std::uint64_t followed = 0;
    for (std::size_t at = 0; at < visits_.size(); ++at) {
      if (at + 16 < visits_.size()) __builtin_prefetch(starts + visits_[at + 16].place);
      if (at + 6 < visits_.size()) graph_.out().prefetch(visits_[at + 6].place);
      const auto [distance, place] = visits_[at];
      followed += starts[place + 1] - starts[place];
      const double limit = horizon_.limit_for(distance);
      for (std::size_t first = starts[place], end = starts[place + 1]; first < end; first += batch_size) {
        const bsp::Range edges{first, std::min(end, first + batch_size)};
        if (limit == HUGE_VAL) {
          filter_.add(weights, distance, edges);
        } else {
          filter_.add_below(limit, weights, distance, edges);
        }
        if (filter_.is_full()) settle(filter_.take());
        if (first + 4 * batch_size < end) prefetch_batch(slots, weights, first + 4 * batch_size);
      }
    }
    settle(filter_.take());
    return followed;
  }

  /// Takes the candidates that are better than what their slots have.
  void settle(std::span<const Candidate> candidates) {
    for (const Candidate& candidate : candidates) __builtin_prefetch(&distances_[candidate.slot]);
    for (const auto [distance, slot] : candidates) {
      if (!improve(slot, distance)) continue;
      if (slot - first_slot_ < graph_.size()) {
        queue_.push({distance, slot - first_slot_});
      } else {
        for_ghosts_.push_back({distance, slot});
      }
    }
  }

  /// Returns the least distance that any peer has yet to visit, and the most edges that one has followed.
  std::pair<double, std::uint64_t> exchange_offers(std::uint64_t followed) {
    const bsp::graph::Slots& slots = graph_.slots();
    double least = queue_.least();
    std::vector<std::vector<Offer>> offers(static_cast<std::size_t>(graph_.peer().count()));
    for (std::size_t at = 0; at < for_ghosts_.size(); ++at) {
      if (at + 32 < for_ghosts_.size()) __builtin_prefetch(&distances_[for_ghosts_[at + 32].slot]);
      const auto [distance, slot] = for_ghosts_[at];
      if (distance > distances_[slot]) continue;
      least = std::min(least, distance);
      offers[slots.owner(slot)].push_back({distance, slots.number(slot)});
    }
    for_ghosts_.clear();
    std::vector<News> outgoing;
    outgoing.reserve(offers.size());
    for (std::vector<Offer>& some : offers) outgoing.push_back({least, followed, std::move(some)});
    const std::size_t first_number = graph_.numbering().own().begin;
    const double* const own = distances_.data() + first_slot_;
    for (const News& news : graph_.peer().all_to_all(std::move(outgoing))) {
      least = std::min(least, news.least);
      followed = std::max(followed, news.edges_followed);
      for (std::size_t at = 0; at < news.offers.size(); ++at) {
        if (at + 16 < news.offers.size()) __builtin_prefetch(own + (news.offers[at + 16].number - first_number));
        offer(static_cast<std::uint32_t>(news.offers[at].number - first_number), news.offers[at].distance);
      }
    }
    return {least, followed};
  }

  const Graph& graph_;
  std::uint32_t first_slot_;
  double width_;
  /// By slot. That of a ghost is the best that this peer has offered it or heard from its owner.
  LargeVector<double> distances_;
  Horizon horizon_;
  OfferFilter filter_;
  BucketQueue queue_;
  std::vector<Visit> visits_;
  std::vector<Candidate> for_ghosts_;
};

}  // namespace

LargeVector<double> find_distances(const Graph& graph, bsp::graph::VertexId source) {
  return Search(graph, typical_weight(graph)).run(graph.ids().find(source));
}

}  // namespace sssp
