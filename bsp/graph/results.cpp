#include <fmt/ranges.h>

#include <bsp/folds.hpp>
#include <bsp/graph/results.hpp>
#include <bsp/graph/shuffle.hpp>

namespace bsp::graph {
namespace {

/// A collective that calls `use` with the cell in a table for each of `wanted`, whichever peer has it.
template <class Use>
void with_cells_of(const VertexIds& ids, std::span<const VertexId> wanted, Use use) {
  if (ids.kind() == IdKind::numbers) return use([&](std::size_t at) { return wanted[at]; });
  if (ids.kind() == IdKind::signed_numbers) return use([&](std::size_t at) { return signed_number_of(wanted[at]); });
  const std::vector<std::string> names = ids.names(wanted);
  use([&](std::size_t at) { return Label{names[at]}; });
}

/// A collective that returns, for each of this peer's vertices, how many vertices of all peers have it as their leader.
std::vector<std::uint64_t> count_followers(const Graph& graph, std::span<const std::uint32_t> leaders) {
  struct Followers {
    std::uint32_t leader;
    std::uint32_t count;
  };
  std::vector<std::uint64_t> counts(graph.size());
  const std::size_t first = graph.numbering().own().begin;
  Shuffle<Followers> shuffle(graph.peer(), [&](std::span<const Followers> some) {
    for (const auto [leader, count] : some) counts[leader - first] += count;
  });
  for (auto run = leaders.begin(); run != leaders.end();) {
    const auto end = std::find_if(run, leaders.end(), [&](std::uint32_t leader) { return leader != *run; });
    shuffle.add(graph.numbering().owner(*run), {*run, static_cast<std::uint32_t>(end - run)});
    run = end;
  }
  shuffle.finish();
  return counts;
}

}  // namespace

template void Results::write(const std::string&, std::span<const double>, Leading);
template void Results::write(const std::string&, std::span<const std::int64_t>, Leading);
template void Results::write(const std::string&, std::span<const std::uint64_t>, Leading);

void Results::stop_clock() {
  if (!start_) return;
  Peer& peer = graph_->peer();
  peer.barrier();
  const auto time = (std::chrono::steady_clock::now() - *start_) / std::chrono::microseconds(1);
  if (peer.index() == 0) peer.counter("graph.run.microseconds") = time;
  start_.reset();
}

void Results::add_to_top(std::string_view name, std::string_view value) {
  remarks_.top += fmt::format("{}\t{}\n", detail::printable(name), value);
}

void Results::write_labels(const std::string& column, std::span<const VertexId> ids) {
  stop_clock();
  const std::span<const VertexId> own = graph_->ids().own();
  with_cells_of(graph_->ids(), ids, [&](auto value_of) {
    using Cell = decltype(value_of(0));
    TableWriter<Cell, Cell> table(graph_->peer(), output, {"vertex", column});
    detail::with_cells(graph_->ids(), [&](auto cell_of) {
      if constexpr (std::same_as<decltype(cell_of(0)), Cell>) {
        for (std::size_t place = 0; place < own.size(); ++place) table.add(cell_of(own[place]), value_of(place));
      }
    });
    table.finish();
  });
}

void Results::write_ids(const std::string& column, std::span<const VertexId> ids) {
  write_labels(column, ids);
  if (top_ == 0) return;
  for (const auto& [name, id] : leaders(ids, Leading::greatest, top_))
    add_to_top(name, detail::printable(graph_->ids().names({&id, 1}).front()));
}

void Results::write_groups(const std::string& group, const std::string& groups,
                           std::span<const std::uint32_t> numbers) {
  write_labels(group, look_up(graph_->numbering(), graph_->ids().own(), numbers));
  const std::vector<std::uint64_t> sizes = count_followers(*graph_, numbers);
  std::array<std::uint64_t, 2> counts{};
  for (const std::uint64_t size : sizes) counts = {counts[0] + (size > 0 ? 1 : 0), counts[1] + (size == 1 ? 1 : 0)};
  const auto [count, singles] = graph_->peer().all_reduce(counts, Sum{});
  add_figure(groups, static_cast<double>(count));
  constexpr std::size_t sizes_to_say = 5;
  const auto largest = leaders<std::uint64_t>(sizes, Leading::greatest, std::max(top_, sizes_to_say));
  std::vector<double> said;
  for (std::size_t rank = 0; rank < std::min<std::size_t>(largest.size(), count); ++rank) {
    if (rank < sizes_to_say) said.push_back(static_cast<double>(largest[rank].second));
    if (rank < top_) add_to_top(largest[rank].first, fmt::to_string(largest[rank].second));
  }
  remarks_.figures.emplace_back("largest " + groups, said);
  if (count <= 1) return say("{} {} of {} vertices", count, count == 1 ? group : groups, graph_->vertex_count());
  say("{} {} in {} vertices; {} have {:.0f} and {:.0f} vertices{}", count, groups, graph_->vertex_count(),
      count > sizes_to_say ? "the largest" : "they", fmt::join(said.begin(), said.end() - 1, ", "), said.back(),
      count > sizes_to_say && singles != 0 ? fmt::format(", and {} have one", singles) : "");
}

void Results::write_edges(const TableOutput& table) {
  stop_clock();
  const Graph& graph = *graph_;
  const Rows& out = graph.out();
  const std::size_t first = graph.slots().own().begin;
  const LargeVector<VertexId> ids = graph.slots().spread(graph.ids().own());
  const auto for_each_edge = [&](auto visit) {
    for (std::size_t place = 0; place < graph.size(); ++place) {
      for (std::uint32_t edge = out.starts[place]; edge < out.starts[place + 1]; ++edge) {
        if (!graph.is_symmetric() || first + place <= out.slots[edge])
          visit(first + place, out.slots[edge], out.weights[edge]);
      }
    }
  };
  with_cells_of(graph.ids(), ids, [&](auto cell_of) {
    using Cell = decltype(cell_of(0));
    TableWriter<std::pair<Cell, Cell>, double> rows(graph.peer(), table, {"source", "target", "weight"});
    for_each_edge([&](std::size_t source, std::size_t target, double weight) {
      rows.add({cell_of(source), cell_of(target)}, weight);
    });
    rows.finish();
  });
  if (table.name() != output.name()) return;
  remarks_.lists_edges = true;
  if (top_ == 0) return;

  using Heavy = std::tuple<double, VertexId, VertexId>;
  std::vector<Heavy> heaviest;
  const auto keep_top = [&] {
    std::ranges::stable_sort(heaviest, std::greater{}, [](const Heavy& edge) { return std::get<0>(edge); });
    heaviest.resize(std::min(heaviest.size(), top_));
  };
  for_each_edge([&](std::size_t source, std::size_t target, double weight) {
    if (!std::isnan(weight)) heaviest.emplace_back(weight, ids[source], ids[target]);
    if (heaviest.size() / 2 > top_) keep_top();
  });
  for (const auto& some : graph.peer().all_gather(std::exchange(heaviest, {})))
    heaviest.insert(heaviest.end(), some.begin(), some.end());
  keep_top();
  std::vector<VertexId> ends;
  for (const auto& [weight, source, target] : heaviest) ends.insert(ends.end(), {source, target});
  const std::vector<std::string> names = graph.ids().names(ends);
  for (std::size_t at = 0; at < heaviest.size(); ++at)
    add_to_top(names[2 * at], fmt::format("{}\t{}", detail::printable(names[2 * at + 1]), std::get<0>(heaviest[at])));
}

std::string detail::printable(std::string_view name) {
  const bool is_plain = std::ranges::none_of(name, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; });
  return is_plain ? std::string(name) : fmt::format("{:?}", name);
}

}  // namespace bsp::graph
