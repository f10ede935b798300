#include "pull_matrix.hpp"

#include <numeric>

#include <bsp/folds.hpp>

namespace pagerank {
namespace {

using bsp::graph::LargeVector;
using bsp::graph::Rows;

constexpr std::uint32_t classes = 64;
/// Each array by edge has this many zeros after its end, so that a loop can look ahead without a test.
constexpr std::size_t lookahead = 96;

/// Calls `put(item, position)` so that the items up to `count` are sorted by their class, and otherwise keep their
/// order.
template <class ClassOf, class Put>
void sort_by_class(std::size_t count, ClassOf class_of, Put put) {
  std::array<std::uint32_t, classes + 1> next{};
  for (std::uint32_t item = 0; item < count; ++item) ++next[class_of(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (std::uint32_t item = 0; item < count; ++item) put(item, next[class_of(item)]++);
}

}  // namespace

PullMatrix::PullMatrix(const bsp::graph::Graph& graph)
    : graph_(&graph), positions_(graph.slots().size()), shares_(positions_.size()), places_(graph.size()) {
  const Rows& in = graph.in();
  const auto length_of = [&](std::uint32_t place) {
    return std::min(in.starts[place + 1] - in.starts[place], classes - 1);
  };
  sort_by_class(graph.size(), length_of, [&](std::uint32_t place, std::uint32_t row) { places_[row] = place; });

  // Until the shares are needed, their room holds the weight that leaves each slot.
  {
    LargeVector<std::uint32_t> uses(positions_.size());
    for (const std::uint32_t& slot : in.slots) {
      bsp::graph::read_ahead(&slot);
      ++uses[slot];
    }
    place_sources(uses);
    if (in.weights.are_ones()) std::ranges::copy(uses, shares_.begin());
  }
  if (!in.weights.are_ones()) {
    for (std::size_t edge = 0; edge < in.slots.size(); ++edge) shares_[in.slots[edge]] += in.weights[edge];
  }
  graph.slots().fold(std::span(shares_), bsp::Sum{});
  copy_rows();
  const std::size_t first_slot = graph.slots().own().begin;
  // A rank divided by less than this could overflow.
  const auto is_tiny = [](double weight) { return weight > 0 && weight < 1e-290; };
  const bool has_tiny = std::ranges::any_of(std::span(shares_).subspan(first_slot, graph.size()), is_tiny);
  if (graph.peer().all_reduce(has_tiny, std::logical_or{})) turn_weights_into_chances();
  own_positions_.reserve(places_.size());
  out_weights_.reserve(places_.size());
  for (const std::uint32_t place : places_) {
    own_positions_.push_back(positions_[first_slot + place]);
    out_weights_.push_back(shares_[first_slot + place]);
  }
}

void PullMatrix::turn_weights_into_chances() {
  graph_->slots().share(std::span(shares_));
  const Rows& in = graph_->in();
  const auto chances = graph_->store().allocate<double>(in.slots.size() + lookahead);
  for (std::size_t row = 0, edge = 0; row < places_.size(); ++row) {
    for (const std::uint32_t slot : in[places_[row]]) {
      if (shares_[slot] != 0) chances[edge] = weights_[edge] / shares_[slot];
      ++edge;
    }
  }
  weights_ = {{}, chances.frozen()};
  for (double& total : shares_) total = total == 0 ? 0 : 1;
}

void PullMatrix::place_sources(std::span<const std::uint32_t> uses) {
  sort_by_class(
      uses.size(), [&](std::uint32_t slot) { return std::countl_zero(uses[slot]); },
      [&](std::uint32_t slot, std::uint32_t position) { positions_[slot] = position; });
}

void PullMatrix::copy_rows() {
  const Rows& in = graph_->in();
  starts_.assign(places_.size() + 1, 0);
  for (std::size_t row = 0; row < places_.size(); ++row)
    starts_[row + 1] = starts_[row] + static_cast<std::uint32_t>(in[places_[row]].size());
  const auto reordered = [&]<class T>(const bsp::Array<T>& values, auto convert) {
    auto copy = graph_->store().allocate<T>(values.empty() ? 0 : values.size() + lookahead);
    for (std::size_t row = 0; row < places_.size() && !values.empty(); ++row) {
      if (row + 8 < places_.size()) in.prefetch(places_[row + 8]);
      const T* const from = values.data() + in.starts[places_[row]];
      std::transform(from, from + (starts_[row + 1] - starts_[row]), copy.data() + starts_[row], convert);
    }
    return copy;
  };
  sources_ = reordered(in.slots, [positions = positions_.data()](std::uint32_t slot) { return positions[slot]; });
  weights_ = {reordered(in.weights.narrow, std::identity{}).frozen(),
              reordered(in.weights.wide, std::identity{}).frozen()};
}

template <class Weights>
void PullMatrix::add_up_rows(Weights weights, std::span<double> sums) const {
  const double* const shares = shares_.data();
  const std::uint32_t* const sources = sources_.data();
  const auto flow = [&](std::size_t edge) {
    __builtin_prefetch(shares + sources[edge + lookahead]);
    return shares[sources[edge]] * weights[edge];
  };
  for (std::size_t row = 0, edge = 0; row < sums.size(); ++row) {
    const std::size_t end = starts_[row + 1];
    // Four sums keep the additions from waiting for each other.
    std::array<double, 4> parts{};
    bsp::graph::read_ahead(sources + edge);
    for (; edge + 4 <= end; edge += 4) {
      bsp::graph::read_ahead(sources + edge);
      if constexpr (std::is_pointer_v<Weights>) bsp::graph::read_ahead(weights + edge);
      parts = {parts[0] + flow(edge), parts[1] + flow(edge + 1), parts[2] + flow(edge + 2), parts[3] + flow(edge + 3)};
    }
    for (; edge < end; ++edge) parts[0] += flow(edge);
    sums[row] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
}

void PullMatrix::multiply(std::span<double> sums) {
  graph_->slots().share(std::span(shares_),
                        [positions = positions_.data()](std::size_t slot) { return positions[slot]; });
  weights_.visit([&](auto weights) { add_up_rows(weights, sums); });
}

}  // namespace pagerank
