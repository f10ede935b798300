#include <bsp/graph/topology.hpp>

#include "regroup.hpp"

namespace bsp::graph {
namespace {

/// An edge in a row. With a Weight of float it takes half the memory.
template <class Weight>
struct RowEdge {
  std::uint32_t target;
  Weight weight;

  bool operator<(const RowEdge& other) const {
    return target != other.target ? target < other.target : detail::order_of(weight) < detail::order_of(other.weight);
  }
};

Rows in_slots(const detail::NumberedRows& numbered, const Slots& slots, EdgeStore& store) {
  Rows rows = numbered.rows;
  if (slots.are_numbers()) return rows;
  std::span<std::uint32_t> turned = numbered.changeable;
  if (turned.empty()) {
    const EdgeArray<std::uint32_t> copy = store.allocate<std::uint32_t>(rows.slots.size());
    turned = copy.first(copy.size());
    rows.slots = copy.frozen();
  }
  std::ranges::transform(numbered.rows.slots, turned.begin(), [&](std::uint32_t number) { return slots.find(number); });
  return rows;
}

template <class Weight>
detail::NumberedRows rows_as(const Numbering& numbering, EdgeStore& store,
                             const std::function<void(const Graph::Emit&)>& produce, const Joining& joining) {
  using Edge = RowEdge<Weight>;
  auto rows = detail::regroup<Edge>(numbering, store, [&](auto emit) {
    produce([&](std::uint32_t one, std::uint32_t other, double weight) {
      emit(one, Edge{other, static_cast<Weight>(weight)});
      if (joining.both_ways && one != other) emit(other, Edge{one, static_cast<Weight>(weight)});
    });
  });
  if (joining.merge) {
    rows.merge_parallel([&](Edge first, Edge next) {
      return Edge{first.target, static_cast<Weight>(joining.merge(first.weight, next.weight))};
    });
  }
  return rows.split(store);
}

detail::NumberedRows rows_of(const Numbering& numbering, EdgeStore& store,
                             const std::function<void(const Graph::Emit&)>& produce, const Joining& joining) {
  return joining.as_floats ? rows_as<float>(numbering, store, produce, joining)
                           : rows_as<double>(numbering, store, produce, joining);
}

}  // namespace

Graph::Graph(VertexIds ids, Numbering numbering, std::shared_ptr<EdgeStore> store, const detail::NumberedRows& out,
             const detail::NumberedRows& in, bool is_symmetric)
    : ids_(std::move(ids)),
      numbering_(std::move(numbering)),
      store_(std::move(store)),
      slots_(std::make_shared<Slots>(Slots(numbering_, {out.rows.slots, in.rows.slots}))),
      out_(in_slots(out, *slots_, *store_)),
      in_(is_symmetric ? out_ : in_slots(in, *slots_, *store_)),
      is_symmetric_(is_symmetric) {}

const Rows& Graph::out() const {
  if (out_.starts.empty()) throw MisuseError("this graph was loaded with Direction::in, so it has no out-edges");
  return out_;
}

const Rows& Graph::in() const {
  if (!has_in()) throw MisuseError("this graph was loaded without its in-edges; see bsp::graph::Direction");
  return in_;
}

Graph Graph::with_edges(const std::function<void(const Emit&)>& produce, const Joining& joining) const {
  return {ids_, numbering_, store_, rows_of(numbering_, *store_, produce, joining), {}, joining.both_ways};
}

Graph Graph::with_new_vertices(std::size_t own_count, const std::function<void(const Emit&)>& produce,
                               const Joining& joining) const {
  const Numbering numbering(peer(), own_count);
  std::vector<VertexId> boundaries;
  for (int next = 1; next < peer().count(); ++next) boundaries.push_back(numbering.of(next).begin);
  std::vector<VertexId> own(own_count);
  std::iota(own.begin(), own.end(), numbering.own().begin);
  VertexIds ids(peer(), IdKind::numbers, std::move(boundaries), std::move(own), {});
  return {std::move(ids), numbering, store_, rows_of(numbering, *store_, produce, joining), {}, joining.both_ways};
}

Graph Graph::with_in_edges() const {
  if (has_in()) return *this;
  const auto first = static_cast<std::uint32_t>(numbering_.own().begin);
  const auto reversed = [&](const Emit& emit) {
    for (std::uint32_t place = 0; place < size(); ++place) {
      for (std::uint32_t edge = out_.starts[place]; edge < out_.starts[place + 1]; ++edge)
        emit(slots_->number(out_.slots[edge]), first + place, out_.weights[edge]);
    }
  };
  const bool are_floats = peer().all_reduce(out_.weights.wide.empty(), std::logical_and{});
  const detail::NumberedRows in = rows_of(numbering_, *store_, reversed, {.as_floats = are_floats});
  detail::NumberedRows out{out_};
  if (!slots_->are_numbers()) {
    const EdgeArray<std::uint32_t> numbers = store_->allocate<std::uint32_t>(out_.slots.size());
    std::ranges::transform(out_.slots, numbers.begin(), [&](std::uint32_t slot) { return slots_->number(slot); });
    out = {{out_.starts, numbers.frozen(), out_.weights}, numbers};
  }
  return {ids_, numbering_, store_, out, in, false};
}

}  // namespace bsp::graph
