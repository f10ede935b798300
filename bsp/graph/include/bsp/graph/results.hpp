#pragma once

#include <chrono>

#include <bsp/graph/topology.hpp>
#include <bsp/table.hpp>

namespace bsp::graph {

/// Says which vertices `--top` prints. Of those with equal values, the least ids lead.
enum class Leading : std::uint8_t { greatest, least };

namespace detail {

/// What the master prints and records when the job has succeeded.
struct Remarks {
  std::string summary;
  std::string top;
  std::vector<std::pair<std::string, std::vector<double>>> figures;
  /// It is true if the app's own output lists edges, and not vertices.
  bool lists_edges = false;

  auto fields() { return std::tie(summary, top, figures, lists_edges); }
};

/// Returns a name in a form that cannot steer a terminal.
std::string printable(std::string_view name);

/// Calls `use` with a function that turns the id of one of this peer's vertices into its cell in a table.
template <class Use>
void with_cells(const VertexIds& ids, Use use) {
  if (ids.kind() == IdKind::numbers) return use([](VertexId id) { return id; });
  if (ids.kind() == IdKind::signed_numbers) return use([](VertexId id) { return signed_number_of(id); });
  use([&](VertexId id) { return Label{ids.name(id)}; });
}

}  // namespace detail

/// Takes what a graph app has found. Every peer must make the same calls, and one of them must write the output.
///
/// Vertices appear as the files called them. The first call ends the time in the counter `graph.run.microseconds`.
class Results {
 public:
  /// The table that `--output` names.
  static constexpr TableOutput output{"values"};

  /// Internal.
  Results(const Graph& graph, std::size_t top) : graph_(&graph), top_(top) {}

  /// Writes a value for each of this peer's vertices, by place. `column` names it in a file with a header.
  template <class T>
  void write(const std::string& column, std::span<const T> values, Leading leading = Leading::greatest);
  /// Writes values that are the ids of vertices.
  void write_ids(const std::string& column, std::span<const VertexId> ids);
  /// Writes the group of each of this peer's vertices, such as its "component", which is given as the number of any one
  /// vertex. The summary gets the number and the sizes of the groups, and `--top` prints the largest.
  void write_groups(const std::string& group, const std::string& groups, std::span<const std::uint32_t> numbers);
  /// Writes each edge as its source, its target and its weight. A symmetric graph has each once, from its lesser end.
  /// In the app's own output, `--top` prints the heaviest.
  void write_edges(const TableOutput& table = output);

  /// Adds a line to the summary, which goes to stdout unless the user has given `--quiet`. Peer 0's text counts.
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    stop_clock();
    remarks_.summary += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }
  /// Records a number for the job's `--report` and for JobResult::figures. Peer 0's number counts.
  void add_figure(const std::string& name, double value) { remarks_.figures.push_back({name, {value}}); }
  /// A collective that returns the printable name and the value of the vertex that leads, or nothing if there are no
  /// vertices.
  template <class T>
  [[nodiscard]] std::optional<std::pair<std::string, T>> leader(std::span<const T> values,
                                                                Leading leading = Leading::greatest) {
    const auto found = leaders(values, leading, 1);
    if (found.empty()) return std::nullopt;
    return std::pair(detail::printable(found.front().first), found.front().second);
  }
  /// Ends the time of the algorithm, for an app that goes on to work out its summary.
  void stop_clock();

  /// Internal.
  [[nodiscard]] const detail::Remarks& remarks() const { return remarks_; }

 private:
  template <class T>
  std::vector<std::pair<std::string, T>> leaders(std::span<const T> values, Leading leading, std::size_t count);
  void write_labels(const std::string& column, std::span<const VertexId> ids);
  void add_to_top(std::string_view name, std::string_view value);

  const Graph* graph_;
  std::size_t top_;
  std::optional<std::chrono::steady_clock::time_point> start_ = std::chrono::steady_clock::now();
  detail::Remarks remarks_;
};

/// \cond
template <class T>
std::vector<std::pair<std::string, T>> Results::leaders(std::span<const T> values, Leading leading, std::size_t count) {
  stop_clock();
  using Entry = std::pair<VertexId, T>;
  const auto leads = [&](const Entry& one, const Entry& other) {
    // NaN comes last in both orders.
    const bool one_is_nan = one.second != one.second;
    const bool other_is_nan = other.second != other.second;
    if (one_is_nan != other_is_nan) return other_is_nan;
    if (one_is_nan || one.second == other.second) return one.first < other.first;
    return (other.second < one.second) == (leading == Leading::greatest);
  };
  std::vector<Entry> best;
  const auto offer = [&](Entry entry) {
    if (best.size() == count && !leads(entry, best.front())) return;
    best.push_back(std::move(entry));
    std::ranges::push_heap(best, leads);
    if (best.size() <= count) return;
    std::ranges::pop_heap(best, leads);
    best.pop_back();
  };
  for (std::size_t place = 0; place < values.size(); ++place) offer({graph_->ids().own()[place], values[place]});
  for (auto& some : graph_->peer().all_gather(std::exchange(best, {}))) {
    for (Entry& entry : some) offer(std::move(entry));
  }
  std::ranges::sort_heap(best, leads);
  std::vector<VertexId> ids;
  std::ranges::transform(best, std::back_inserter(ids), &Entry::first);
  std::vector<std::pair<std::string, T>> named;
  for (std::string& name : graph_->ids().names(ids)) named.emplace_back(std::move(name), best[named.size()].second);
  return named;
}

template <class T>
void Results::write(const std::string& column, std::span<const T> values, Leading leading) {
  stop_clock();
  detail::with_cells(graph_->ids(), [&](auto cell_of) {
    TableWriter<decltype(cell_of(0)), T> table(graph_->peer(), output, {"vertex", column});
    for (std::size_t place = 0; place < values.size(); ++place)
      table.add(cell_of(graph_->ids().own()[place]), values[place]);
    table.finish();
  });
  if (top_ == 0) return;
  if constexpr (std::is_arithmetic_v<T>) {
    for (const auto& [name, value] : leaders(values, leading, top_)) {
      std::string text;
      TextCodec<T>::format(text, value);
      add_to_top(name, text);
    }
  } else {
    throw InputError("--top needs values that are numbers, and those of this app are not");
  }
}

extern template void Results::write(const std::string&, std::span<const double>, Leading);
extern template void Results::write(const std::string&, std::span<const std::int64_t>, Leading);
extern template void Results::write(const std::string&, std::span<const std::uint64_t>, Leading);
/// \endcond

}  // namespace bsp::graph
