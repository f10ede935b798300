#include "stored_arrays.hpp"

#include <ranges>

namespace bsp::graph::detail {

template <class T>
Array<T> StoredArrays::part(std::size_t offset, Range items) const {
  if (items.empty()) return {};
  const auto view =
      bytes_.read<std::uint8_t>({{offset + items.begin * sizeof(T), offset + items.end * sizeof(T)}, {0, 1}});
  return Array<std::uint8_t>::view_of(std::pair(bytes_, view.owner), {view.data, view.rows}).template as<T>();
}

StoredArrays::StoredArrays(io::Matrix bytes)
    : bytes_(std::move(bytes)), header_(part<StoredHeader>(pass(1, sizeof(StoredHeader)), {0, 1})[0]) {
  if (header_.version != StoredHeader().version) {
    throw InputError(bytes_.name(),
                     fmt::format("holds a graph of version {}, which needs a later bsp", header_.version));
  }
  require(header_.id_kind <= static_cast<std::uint64_t>(IdKind::text) && header_.vertices < no_vertex);
  ids_ = pass(header_.vertices, sizeof(VertexId));
  name_ends_ = pass(id_kind() == IdKind::text ? header_.vertices : 0, sizeof(std::uint64_t));
  letters_ = pass(header_.letters, 1);
  for (std::size_t set = 0; set < rows_.size(); ++set) {
    const auto [edges, weight_bytes] = header_.rows[set];
    require(weight_bytes == 0 || weight_bytes == sizeof(float) || weight_bytes == sizeof(double));
    rows_[set] = {.starts = pass(header_.vertices + 1, sizeof(std::uint32_t)),
                  .slots = pass(edges, sizeof(std::uint32_t)),
                  .weights = pass(edges, weight_bytes)};
  }
}

Array<VertexId> StoredArrays::ids(Range vertices) const {
  Array<VertexId> found = part<VertexId>(ids_, vertices);
  require(std::ranges::adjacent_find(found, std::greater_equal()) == found.end());
  if (id_kind() == IdKind::text && !vertices.empty())
    require(found[0] == vertices.begin && found[vertices.size() - 1] == vertices.end - 1);
  return found;
}

Texts StoredArrays::texts(Range vertices) const {
  if (id_kind() != IdKind::text || vertices.empty()) return {};
  const Array<std::uint64_t> ends = part<std::uint64_t>(name_ends_, vertices);
  const Range used{vertices.begin == 0 ? 0 : part<std::uint64_t>(name_ends_, {vertices.begin - 1, vertices.begin})[0],
                   ends[vertices.size() - 1]};
  require(std::ranges::is_sorted(ends) && used.begin <= ends[0] && used.end <= header_.letters);
  const Array<char> letters = part<char>(letters_, used);
  Texts found{{}, {letters.begin(), letters.end()}};
  for (const std::uint64_t end : ends) found.ends.push_back(end - used.begin);
  return found;
}

Rows StoredArrays::rows(RowSet set, Range vertices, bool with_weights) const {
  const auto [edge_count, weight_bytes] = header_.rows[set];
  const Array<std::uint32_t> starts = part<std::uint32_t>(rows_[set].starts, {vertices.begin, vertices.end + 1});
  const Range edges{starts[0], starts[starts.size() - 1]};
  require(std::ranges::is_sorted(starts) && edges.end <= edge_count);
  std::vector<std::uint32_t> from_zero(starts.size());
  std::ranges::transform(starts, from_zero.begin(), [&](std::uint32_t start) { return start - starts[0]; });
  Rows found{std::move(from_zero), part<std::uint32_t>(rows_[set].slots, edges), {}};
  unsigned strays = 0;
  for (const auto total = static_cast<std::uint32_t>(header_.vertices); const std::uint32_t slot : found.slots)
    strays |= slot >= total ? 1 : 0;
  require(strays == 0);
  if (with_weights && weight_bytes == sizeof(float)) found.weights.narrow = part<float>(rows_[set].weights, edges);
  if (with_weights && weight_bytes == sizeof(double)) found.weights.wide = part<double>(rows_[set].weights, edges);
  return found;
}

Range StoredArrays::share(RowSet set, int peer, int peers) const {
  const Range own{first_vertex_of(set, peer, peers), first_vertex_of(set, peer + 1, peers)};
  require(own.begin <= own.end);
  return own;
}

std::size_t StoredArrays::first_vertex_of(RowSet set, int peer, int peers) const {
  if (peer == peers) return header_.vertices;
  const std::uint64_t load = (header_.rows[set].edges + header_.vertices) * peer / peers;
  const auto all = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(header_.vertices));
  const auto is_before = [&](std::size_t vertex) {
    return part<std::uint32_t>(rows_[set].starts, {vertex, vertex + 1})[0] + vertex < load;
  };
  return static_cast<std::size_t>(std::ranges::partition_point(all, is_before) - all.begin());
}

std::size_t StoredArrays::pass(std::uint64_t count, std::uint64_t item_bytes) {
  const std::size_t left = bytes_.shape().rows - std::min(end_, bytes_.shape().rows);
  require(item_bytes == 0 || count <= left / item_bytes);
  return std::exchange(end_, end_ + (count * item_bytes + 7) / 8 * 8);
}

void StoredArrays::require(bool is_sound) const {
  if (!is_sound) throw InputError(bytes_.name(), "is corrupt: the arrays of its graph do not fit together");
}

}  // namespace bsp::graph::detail
