#include <bsp/graph/detail/live_graph.hpp>

#include "ask.hpp"
#include "regroup.hpp"

namespace bsp::graph::detail {
namespace {

using ChangeKind = Change::Kind;

struct LiveEdge {
  std::uint32_t target;
  double weight;
  EdgeEnds ends;

  /// Both directions of an edge come at the same position among their parallel ones.
  [[nodiscard]] auto rank() const {
    return std::tuple(target, order_of(weight), std::min(ends.source, ends.target), std::max(ends.source, ends.target),
                      ends.source);
  }
  bool operator<(const LiveEdge& other) const {
    return target != other.target ? target < other.target : rank() < other.rank();
  }
};

/// A collective that returns the number of each of `wanted`, or no_vertex if it is missing or `is_removed` by place.
std::vector<std::uint32_t> numbers_of(const VertexIds& ids, const Numbering& numbering,
                                      std::span<const VertexId> wanted, const std::vector<bool>& is_removed) {
  const auto first = static_cast<std::uint32_t>(numbering.own().begin);
  const auto number_of = [&](VertexId id) {
    const std::optional<std::uint32_t> place = ids.find(id);
    return place && (is_removed.empty() || !is_removed[*place]) ? first + *place : no_vertex;
  };
  return ask(numbering.peer(), wanted, [&](VertexId id) { return ids.owner(id); }, number_of);
}

template <class T>
Array<T> copy_into(EdgeStore& store, const Array<T>& values) {
  const EdgeArray<T> copy = store.allocate<T>(values.size());
  std::ranges::copy(values, copy.begin());
  return copy.frozen();
}

}  // namespace

/// Applies one superstep's changes. Each public function is a collective, and they are called in order.
class LiveGraph::Rebuild {
 public:
  Rebuild(const LiveGraph& live, std::vector<Change> requests) : live_(live), old_(live.graph()) {
    std::vector<std::vector<Change>> outgoing(static_cast<std::size_t>(old_.peer().count()));
    for (const Change& change : requests) outgoing[old_.ids().owner(change.vertex)].push_back(change);
    requests = std::vector<Change>();
    for (std::vector<Change>& some : old_.peer().all_to_all(std::move(outgoing))) {
      for (const Change& change : std::exchange(some, {})) changes_[change.kind].push_back(change);
    }
    for (const Change& change : changes_[ChangeKind::remove_edges]) {
      if (const auto place = old_.ids().find(change.vertex)) removed_edges_.emplace_back(*place, change.other);
    }
    std::ranges::sort(removed_edges_);
  }

  /// Returns true if any vertices have merged.
  bool settle_vertices() {
    std::vector<bool> is_removed(old_.size());
    for (const Change& change : changes_[ChangeKind::remove_vertex]) {
      if (const auto place = old_.ids().find(change.vertex)) is_removed[*place] = true;
    }
    const bool has_merges = old_.peer().all_reduce(!changes_[ChangeKind::merge].empty(), std::logical_or{});
    const auto first = static_cast<std::uint32_t>(old_.numbering().own().begin);
    std::vector<std::uint32_t> leaders(old_.size());
    std::iota(leaders.begin(), leaders.end(), first);
    if (has_merges) join_sets(old_.numbering(), leaders, merging_pairs(is_removed));

    std::vector<std::pair<VertexId, std::uint32_t>> kept;
    for (std::uint32_t place = 0; place < old_.size(); ++place) {
      if (!is_removed[place] && leaders[place] == first + place) kept.emplace_back(old_.ids().own()[place], place);
    }
    for (const ChangeKind kind : {ChangeKind::add_vertex, ChangeKind::add_edge}) {
      for (const Change& change : changes_[kind]) kept.emplace_back(change.vertex, no_vertex);
    }
    std::ranges::stable_sort(kept);
    kept.erase(std::ranges::unique(kept, {}, &std::pair<VertexId, std::uint32_t>::first).begin(), kept.end());

    numbering = Numbering(old_.peer(), kept.size());
    std::vector<VertexId> own;
    fates.numbers.assign(old_.size(), no_vertex);
    for (const auto& [id, origin] : kept) {
      if (origin != no_vertex) fates.numbers[origin] = static_cast<std::uint32_t>(numbering.own().begin + own.size());
      if (origin == no_vertex && old_.ids().kind() == IdKind::text) static_cast<void>(old_.ids().text(id));  // A check.
      own.push_back(id);
      fates.origins.push_back(origin);
    }
    ids = old_.ids().with_own(std::move(own));
    if (has_merges) fates.numbers = look_up<std::uint32_t>(old_.numbering(), fates.numbers, leaders);
    return has_merges;
  }

  RecordRows<LiveEdge> settle_edges() {
    slot_fates_ = old_.slots().spread<std::uint32_t>(fates.numbers);
    const std::vector<Change>& added = changes_[ChangeKind::add_edge];
    std::vector<VertexId> others;
    std::ranges::transform(added, std::back_inserter(others), &Change::other);
    const std::vector<std::uint32_t> targets = numbers_of(ids, numbering, others, {});
    // The vertices that have merged into one come together.
    std::vector<std::uint32_t> places(old_.size());
    std::iota(places.begin(), places.end(), 0);
    std::erase_if(places, [&](std::uint32_t place) { return fates.numbers[place] == no_vertex; });
    std::ranges::stable_sort(places, {}, [&](std::uint32_t place) { return fates.numbers[place]; });

    auto rows = regroup<LiveEdge>(numbering, old_.store(), [&](auto emit) {
      if (live_.keeps_lightest_edge_) {
        emit_lightest(places, emit);
      } else {
        for (const std::uint32_t place : places) {
          for_each_kept_edge(place, [&](std::uint32_t edge, std::uint32_t target) {
            emit(fates.numbers[place], LiveEdge{target, live_.out().weights[edge], live_.ends_of(place, edge)});
          });
        }
      }
      for (std::size_t at = 0; at < added.size(); ++at) {
        const Change& edge = added[at];
        emit(static_cast<std::uint32_t>(numbering.own().begin) + ids.find(edge.vertex).value_or(0),
             LiveEdge{targets[at], edge.weight, {edge.vertex, edge.other}});
      }
    });
    if (live_.keeps_lightest_edge_)
      rows.merge_parallel([](const LiveEdge& first, const LiveEdge& /*next*/) { return first; });
    return rows;
  }

  VertexIds ids;
  Numbering numbering;
  Fates fates;

 private:
  std::vector<Link> merging_pairs(const std::vector<bool>& is_removed) {
    std::vector<VertexId> ends;
    for (const Change& change : changes_[ChangeKind::merge]) ends.insert(ends.end(), {change.vertex, change.other});
    const std::vector<std::uint32_t> numbers = numbers_of(old_.ids(), old_.numbering(), ends, is_removed);
    std::vector<Link> links;
    for (std::size_t at = 0; at < numbers.size(); at += 2) {
      if (numbers[at] != no_vertex && numbers[at + 1] != no_vertex) links.push_back({numbers[at], numbers[at + 1]});
    }
    return links;
  }

  /// Visits the position and the new target of each edge of a vertex that stays.
  template <class Visit>
  void for_each_kept_edge(std::uint32_t place, Visit visit) const {
    const Rows& out = live_.out();
    const std::size_t own_slot = old_.slots().own().begin + place;
    const auto removed =
        std::ranges::equal_range(removed_edges_, place, {}, &std::pair<std::uint32_t, VertexId>::first);
    for (std::uint32_t edge = out.starts[place]; edge < out.starts[place + 1]; ++edge) {
      const std::uint32_t slot = out.slots[edge];
      const std::uint32_t target = slot_fates_[slot];
      if (target == no_vertex || (target == fates.numbers[place] && slot != own_slot)) continue;
      if (removed.empty() || !std::ranges::binary_search(removed, std::pair(place, live_.id_of(slot))))
        visit(edge, target);
    }
  }

  /// Drops parallel edges before they travel, as far as this peer has them.
  template <class Emit>
  void emit_lightest(std::span<const std::uint32_t> places, Emit emit) const {
    LargeVector<std::uint32_t> positions(numbering.total(), no_vertex);
    std::vector<LiveEdge> lightest;
    for (std::size_t at = 0; at < places.size(); ++at) {
      const std::uint32_t place = places[at];
      for_each_kept_edge(place, [&](std::uint32_t edge, std::uint32_t target) {
        const double weight = live_.out().weights[edge];
        std::uint32_t& position = positions[target];
        if (position != no_vertex && weight > lightest[position].weight) return;
        const LiveEdge found{target, weight, live_.ends_of(place, edge)};
        if (position == no_vertex) {
          position = static_cast<std::uint32_t>(lightest.size());
          lightest.push_back(found);
        } else if (found < lightest[position]) {
          lightest[position] = found;
        }
      });
      if (at + 1 < places.size() && fates.numbers[places[at + 1]] == fates.numbers[place]) continue;
      for (const LiveEdge& edge : lightest) {
        positions[edge.target] = no_vertex;
        emit(fates.numbers[place], edge);
      }
      lightest.clear();
    }
  }

  const LiveGraph& live_;
  const Graph& old_;
  /// Those that concern this peer's vertices.
  std::map<ChangeKind, std::vector<Change>> changes_;
  /// As the place of the source and the id of the target, in order.
  std::vector<std::pair<std::uint32_t, VertexId>> removed_edges_;
  LargeVector<std::uint32_t> slot_fates_;
};

LiveGraph::LiveGraph(Graph& graph, bool has_in_edges, bool keeps_lightest_edge)
    : graph_(&graph), has_in_edges_(has_in_edges), keeps_lightest_edge_(keeps_lightest_edge) {
  index_graph();
}

void LiveGraph::index_graph() {
  if (has_in_edges_) *graph_ = graph_->with_in_edges();
  out_ = graph_->out();
  in_ = graph_->has_in() ? graph_->in() : Rows();
  slot_ids_ = graph_->slots().spread(graph_->ids().own());
}

void LiveGraph::replace(VertexIds ids, Numbering numbering, const NumberedRows& rows) {
  *graph_ = Graph(std::move(ids), std::move(numbering), graph_->shared_store(), rows, {}, graph_->is_symmetric());
  has_changed_ = true;
  index_graph();
}

void LiveGraph::request(const Change& change) {
  requests_.push_back(change);
  if (change.kind != ChangeKind::add_edge && change.kind != ChangeKind::remove_edges) return;
  if (change.vertex == change.other) return;
  // An edge that is added brings its source with it.
  if (graph_->is_symmetric()) {
    requests_.push_back({change.kind, change.other, change.vertex, change.weight});
  } else if (change.kind == ChangeKind::add_edge) {
    requests_.push_back({ChangeKind::add_vertex, change.other});
  }
}

Fates LiveGraph::apply() {
  Rebuild rebuild(*this, std::exchange(requests_, {}));
  const bool has_merges = rebuild.settle_vertices();
  const bool keeps_ends = graph_->peer().all_reduce(!ends_.empty(), std::logical_or{}) || has_merges;
  const RecordRows<LiveEdge> rows = rebuild.settle_edges();
  if (keeps_ends) ends_ = rows.column<EdgeEnds>(graph_->store(), &LiveEdge::ends).frozen();
  replace(rebuild.ids, rebuild.numbering, rows.split(graph_->store()));
  return std::move(rebuild.fates);
}

void LiveGraph::save(Writer& out) const {
  out.write(has_changed_);
  if (!has_changed_) return;
  out.write(Array<VertexId>::copy_of(graph_->ids().own()));
  out.write(out_.starts);
  for (const std::uint32_t slot : out_.slots) out.write(graph_->slots().number(slot));
  out.write(out_.weights.narrow);
  out.write(out_.weights.wide);
  out.write(ends_);
}

void LiveGraph::restore(Reader& in) {
  if (!in.read<bool>()) return;
  EdgeStore& store = graph_->store();
  Saved& saved = restored_.emplace();
  in.read(saved.ids);
  in.read(saved.starts);
  saved.numbers = store.allocate<std::uint32_t>(saved.starts[saved.ids.size()]);
  for (std::uint32_t& number : saved.numbers) in.read(number);
  saved.weights.narrow = copy_into(store, in.read<Array<float>>());
  saved.weights.wide = copy_into(store, in.read<Array<double>>());
  ends_ = copy_into(store, in.read<Array<EdgeEnds>>());
}

bool LiveGraph::resume() {
  if (!restored_) return false;
  const Saved saved = *std::exchange(restored_, std::nullopt);
  replace(graph_->ids().with_own(saved.ids), Numbering(graph_->peer(), saved.ids.size()),
          {{saved.starts, saved.numbers.frozen(), saved.weights}, saved.numbers});
  return true;
}

}  // namespace bsp::graph::detail
