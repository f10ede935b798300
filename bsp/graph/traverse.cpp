#include <bsp/folds.hpp>
#include <bsp/graph/traverse.hpp>

namespace bsp::graph {

Frontier::Frontier(const Graph& graph) : graph_(&graph), marks_(graph.slots().size()) {
  if (!graph.has_in()) return;
  const Array<std::uint32_t>& starts = graph.out().starts;
  std::uint32_t largest = 0;
  for (std::size_t place = 0; place < graph.size(); ++place)
    largest = std::max(largest, starts[place + 1] - starts[place]);
  for (const auto& [edges, degree] : graph.peer().all_gather(std::pair{graph.out().slots.size(), largest})) {
    total_edges_ += edges;
    largest_degree_ = std::max<std::uint64_t>(largest_degree_, degree);
  }
}

void Frontier::add(std::uint32_t place) {
  if (std::exchange(marks_[graph_->slots().own().begin + place], Mark::reached) == Mark::unreached)
    places_.push_back(place);
}

bool Frontier::advance() {
  next_.clear();
  was_pulling_ = should_pull();
  const bool had_vertices = was_pulling_ ? pull() : push();
  std::swap(places_, next_);
  return had_vertices;
}

/// A pull costs a look at every vertex, so it pays once the frontier has a good share of all edges. It goes on paying
/// while the frontier is large, because few vertices are left by then.
bool Frontier::should_pull() {
  constexpr std::uint64_t share_of_edges = 14;
  constexpr std::uint64_t share_of_vertices = 32;
  if (!graph_->has_in()) return false;
  // This spares a narrow frontier, as in a road network, the second barrier of each level.
  if (!was_pulling_ && size_bound_ * largest_degree_ <= total_edges_ / share_of_edges) return false;
  std::array<std::uint64_t, 2> counts{places_.size(), 0};
  const Rows& out = graph_->out();
  for (const std::uint32_t place : places_) counts[1] += out[place].size();
  const auto [vertices, edges] = graph_->peer().all_reduce(counts, Sum{});
  return edges > total_edges_ / share_of_edges ||
         (was_pulling_ && vertices > graph_->vertex_count() / share_of_vertices);
}

bool Frontier::push() {
  const Slots& slots = graph_->slots();
  const Rows& out = graph_->out();
  Mark* const marks = marks_.data();
  for (std::size_t at = 0; at < places_.size(); ++at) {
    // The start of a row must be fetched before the row itself can be.
    if (at + 16 < places_.size()) __builtin_prefetch(&out.starts[places_[at + 16]]);
    if (at + 8 < places_.size()) out.prefetch(places_[at + 8]);
    for (const std::uint32_t slot : out[places_[at]]) {
      if (marks[slot] != Mark::unreached) continue;
      marks[slot] = Mark::reached;
      next_.push_back(slot);
    }
  }

  // Each peer says whether it had a frontier and how many slots it has reached, and names those of the receiver.
  Peer& peer = graph_->peer();
  std::vector<std::vector<std::uint32_t>> outgoing(
      static_cast<std::size_t>(peer.count()), {places_.empty() ? 0U : 1U, static_cast<std::uint32_t>(next_.size())});
  const auto first_slot = static_cast<std::uint32_t>(slots.own().begin);
  std::size_t kept = 0;
  for (const std::uint32_t slot : next_) {
    if (slot - first_slot < graph_->size()) {
      next_[kept++] = slot - first_slot;
    } else {
      outgoing[slots.owner(slot)].push_back(slots.number(slot));
    }
  }
  next_.resize(kept);

  const auto first_number = static_cast<std::uint32_t>(graph_->numbering().own().begin);
  bool had_vertices = false;
  size_bound_ = 0;
  for (const std::vector<std::uint32_t>& news : peer.all_to_all(std::move(outgoing))) {
    had_vertices = had_vertices || news[0] != 0;
    size_bound_ = std::min<std::uint64_t>(size_bound_ + news[1], UINT32_MAX);
    for (const std::uint32_t number : std::span(news).subspan(2)) {
      const std::uint32_t place = number - first_number;
      if (std::exchange(marks[first_slot + place], Mark::reached) == Mark::unreached) next_.push_back(place);
    }
  }
  return had_vertices;
}

bool Frontier::pull() {
  const Rows& in = graph_->in();
  Mark* const marks = marks_.data();
  Mark* const own = marks + graph_->slots().own().begin;
  for (const std::uint32_t place : places_) own[place] = Mark::in_frontier;
  graph_->slots().share(std::span(marks_));

  // Listing the candidates first lets their rows be fetched ahead.
  next_.resize(graph_->size());
  std::size_t candidates = 0;
  for (std::uint32_t place = 0; place < graph_->size(); ++place) {
    next_[candidates] = place;
    candidates += own[place] == Mark::unreached ? 1 : 0;
  }
  std::size_t found = 0;
  for (std::size_t at = 0; at < candidates; ++at) {
    if (at + 24 < candidates) __builtin_prefetch(in.slots.data() + in.starts[next_[at + 24]]);
    const std::uint32_t place = next_[at];
    if (std::ranges::none_of(in[place], [&](std::uint32_t slot) { return marks[slot] == Mark::in_frontier; })) continue;
    own[place] = Mark::reached;
    next_[found++] = place;
  }
  next_.resize(found);
  for (const std::uint32_t place : places_) own[place] = Mark::reached;
  return true;  // An empty frontier pushes.
}

void Frontier::save(Writer& out) const {
  out.write(marks_);
  out.write(places_);
  out.write(size_bound_);
  out.write(was_pulling_);
}

void Frontier::restore(Reader& in) {
  in.read(marks_);
  in.read(places_);
  in.read(size_bound_);
  in.read(was_pulling_);
}

}  // namespace bsp::graph
