#include "stored_graph.hpp"

#include <cmath>
#include <ranges>

#include <bsp/io/stored_graph.hpp>

#include "edge_table.hpp"
#include "loader.hpp"

namespace bsp::graph::detail {
namespace {

std::array<double, 3> telling_weights_of(const Rows& rows) {
  std::array<double, 3> telling{1, 1, 1};
  for (std::size_t edge = 0; edge < rows.slots.size(); ++edge) {
    const double weight = rows.weights[edge];
    if (std::isnan(weight)) return {weight, weight, weight};
    if (edge == 0) telling.fill(weight);
    telling = {std::min(telling[0], weight), std::max(telling[1], weight),
               weight == std::trunc(weight) ? telling[2] : weight};
  }
  return telling;
}

/// Walks the arrays of a stored graph, and reads only the parts that are asked for.
class StoredArrays {
 public:
  explicit StoredArrays(const io::Matrix& bytes) : bytes_(&bytes) {}

  /// Passes the next array, and returns its offset.
  std::size_t pass(std::uint64_t count, std::uint64_t item_bytes) {
    const std::size_t left = bytes_->shape().rows - std::min(end_, bytes_->shape().rows);
    require(item_bytes == 0 || count <= left / item_bytes);
    return std::exchange(end_, end_ + (count * item_bytes + 7) / 8 * 8);
  }

  template <class T>
  [[nodiscard]] Array<T> part(std::size_t offset, Range items) const {
    if (items.empty()) return {};
    const auto view =
        bytes_->read<std::uint8_t>({{offset + items.begin * sizeof(T), offset + items.end * sizeof(T)}, {0, 1}});
    return Array<std::uint8_t>::view_of(std::pair(*bytes_, view.owner), {view.data, view.rows}).template as<T>();
  }

  void require(bool is_sound) const {
    if (!is_sound) throw InputError(bytes_->name(), "is corrupt: the arrays of its graph do not fit together");
  }

 private:
  const io::Matrix* bytes_;
  std::size_t end_ = 0;
};

struct StoredRows {
  std::size_t starts;
  std::size_t numbers;
  std::size_t weights;
  StoredHeader::RowSizes sizes;

  StoredRows(StoredArrays& arrays, std::uint64_t vertices, StoredHeader::RowSizes given)
      : starts(arrays.pass(vertices + 1, sizeof(std::uint32_t))),
        numbers(arrays.pass(given.edges, sizeof(std::uint32_t))),
        weights(arrays.pass(given.edges, given.weight_bytes)),
        sizes(given) {
    arrays.require(given.weight_bytes == 0 || given.weight_bytes == sizeof(float) ||
                   given.weight_bytes == sizeof(double));
  }

  [[nodiscard]] std::uint32_t start_of(const StoredArrays& arrays, std::size_t vertex) const {
    return arrays.part<std::uint32_t>(starts, {vertex, vertex + 1})[0];
  }

  [[nodiscard]] NumberedRows load(const StoredArrays& arrays, const Numbering& numbering, bool has_weights) const {
    const Array<std::uint32_t> stored =
        arrays.part<std::uint32_t>(starts, {numbering.own().begin, numbering.own().end + 1});
    const Range edges{stored[0], stored[stored.size() - 1]};
    arrays.require(std::ranges::is_sorted(stored) && edges.end <= sizes.edges);
    std::vector<std::uint32_t> from_zero(stored.size());
    std::ranges::transform(stored, from_zero.begin(), [&](std::uint32_t start) { return start - stored[0]; });
    Rows rows{std::move(from_zero), arrays.part<std::uint32_t>(numbers, edges), {}};
    unsigned strays = 0;
    for (const std::uint32_t total = numbering.total(); const std::uint32_t number : rows.slots)
      strays |= number >= total ? 1 : 0;
    arrays.require(strays == 0);
    if (has_weights && sizes.weight_bytes == sizeof(float)) rows.weights.narrow = arrays.part<float>(weights, edges);
    if (has_weights && sizes.weight_bytes == sizeof(double)) rows.weights.wide = arrays.part<double>(weights, edges);
    return {rows};
  }
};

/// Returns the first vertex of a peer, such that all have about as many edges and vertices together.
std::size_t first_vertex_of(int peer, int peers, const StoredArrays& arrays, const StoredRows& rows,
                            std::uint32_t vertices) {
  if (peer == peers) return vertices;
  const std::uint64_t load = (rows.sizes.edges + vertices) * peer / peers;
  const auto all = std::views::iota(std::uint32_t{0}, vertices);
  const auto is_before = [&](std::uint32_t vertex) {
    return std::uint64_t{rows.start_of(arrays, vertex)} + vertex < load;
  };
  return static_cast<std::size_t>(std::ranges::partition_point(all, is_before) - all.begin());
}

Texts load_texts(const StoredArrays& arrays, std::size_t ends, std::size_t letters, std::uint64_t letter_count,
                 Range own) {
  if (own.empty()) return {};
  const Array<std::uint64_t> stored = arrays.part<std::uint64_t>(ends, own);
  const Range used{own.begin == 0 ? 0 : arrays.part<std::uint64_t>(ends, {own.begin - 1, own.begin})[0],
                   stored[own.size() - 1]};
  arrays.require(std::ranges::is_sorted(stored) && used.begin <= stored[0] && used.end <= letter_count);
  const Array<char> text = arrays.part<char>(letters, used);
  Texts texts{{}, {text.begin(), text.end()}};
  for (const std::uint64_t end : stored) texts.ends.push_back(end - used.begin);
  return texts;
}

void check_weights(const Peer& peer, const io::Matrix& bytes, const StoredHeader& header, const EdgeRules& rules) {
  if (header.rows[StoredHeader::out].weight_bytes == 0) return;
  if (peer.index() == 0) warn_of_unread_weights(bytes.name().string(), rules);
  for (const double weight : header.telling_weights) {
    if (rules.weighted && !rules.allows(weight))
      throw InputError(bytes.name(),
                       fmt::format("has the weight {}, which is not {}", weight, rules.expected_of(weight)));
  }
}

}  // namespace

void write_stored_graph(const std::filesystem::path& path, const Graph& out, const Graph& in, const Graph& both_ways,
                        const ConstMatrixRef& table, ElementType type) {
  const VertexIds& ids = out.ids();
  Texts texts;
  for (const VertexId id : ids.own().first(ids.kind() == IdKind::text ? out.size() : 0)) texts.push_back(ids.text(id));
  StoredHeader header{.id_kind = static_cast<std::uint64_t>(ids.kind()),
                      .vertices = out.size(),
                      .letters = texts.letters.size(),
                      .telling_weights = telling_weights_of(out.out())};
  std::vector<std::span<const std::byte>> pieces;
  const auto add = [&](const auto& values) {
    pieces.push_back(std::as_bytes(std::span(values.data(), values.size())));
  };
  add(std::span(&header, 1));
  add(ids.own());
  add(texts.ends);
  add(texts.letters);
  StoredHeader::RowSizes* sizes = header.rows.data();
  for (const Rows* rows : {&out.out(), &in.in(), &both_ways.out()}) {
    const Weights& weights = rows->weights;
    *sizes++ = {rows->slots.size(), weights.are_ones() ? 0 : weights.wide.empty() ? sizeof(float) : sizeof(double)};
    add(rows->starts);
    add(rows->slots);
    add(weights.narrow);
    add(weights.wide);
  }
  io::write_graph(path, pieces, table, type);
}

Graph load_stored_graph(Peer& peer, const io::Matrix& bytes, const Needs& needs) {
  StoredArrays arrays(bytes);
  const StoredHeader header = arrays.part<StoredHeader>(arrays.pass(1, sizeof(StoredHeader)), {0, 1})[0];
  if (header.version != StoredHeader().version)
    throw InputError(bytes.name(), fmt::format("holds a graph of version {}, which needs a later bsp", header.version));
  arrays.require(header.id_kind <= static_cast<std::uint64_t>(IdKind::text) && header.vertices < no_vertex);
  check_weights(peer, bytes, header, needs.rules);
  const auto kind = static_cast<IdKind>(header.id_kind);
  const auto vertices = static_cast<std::uint32_t>(header.vertices);
  const std::size_t ids = arrays.pass(vertices, sizeof(VertexId));
  const std::size_t ends = arrays.pass(kind == IdKind::text ? vertices : 0, sizeof(std::uint64_t));
  const std::size_t letters = arrays.pass(header.letters, 1);
  std::vector<StoredRows> sets;
  sets.reserve(header.rows.size());
  for (const StoredHeader::RowSizes sizes : header.rows) sets.emplace_back(arrays, vertices, sizes);

  const bool is_symmetric = needs.direction == Direction::both_ways;
  const bool is_reversed = needs.direction == Direction::in;
  const StoredRows& rows = sets[is_symmetric  ? StoredHeader::both_ways
                                : is_reversed ? StoredHeader::in
                                              : StoredHeader::out];
  const Range own{first_vertex_of(peer.index(), peer.count(), arrays, rows, vertices),
                  first_vertex_of(peer.index() + 1, peer.count(), arrays, rows, vertices)};
  arrays.require(own.begin <= own.end);
  const Numbering numbering(peer, own.size());
  std::vector<VertexId> boundaries;
  for (int next = 1; next < peer.count() && numbering.of(next).begin < vertices; ++next)
    boundaries.push_back(arrays.part<VertexId>(ids, {numbering.of(next).begin, numbering.of(next).begin + 1})[0]);
  Texts texts = kind == IdKind::text ? load_texts(arrays, ends, letters, header.letters, own) : Texts();

  const NumberedRows loaded = rows.load(arrays, numbering, needs.rules.weighted);
  Graph graph(VertexIds(peer, kind, std::move(boundaries), arrays.part<VertexId>(ids, own), std::move(texts)),
              numbering, std::make_shared<EdgeStore>(peer), is_reversed ? NumberedRows() : loaded,
              is_reversed ? loaded : NumberedRows(), is_symmetric);
  reserve_for_algorithm(graph, needs);
  // The stored in-edges have the order of the files, and these must have that of their sources.
  return needs.direction == Direction::out_and_in ? graph.with_in_edges() : graph;
}

}  // namespace bsp::graph::detail
