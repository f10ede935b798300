#include "stored_graph.hpp"

#include <cmath>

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

/// The sum of these over a list of edges does not depend on their order.
std::uint64_t hash_of_edge(double source, double target, double weight) {
  // Adding 0 turns -0 into 0.
  const std::array edge{source + 0.0, target + 0.0, weight + 0.0};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(edge.data()), sizeof edge});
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
  const StoredArrays stored(bytes);
  check_weights(peer, bytes, stored.header(), needs.rules);
  const bool is_symmetric = needs.direction == Direction::both_ways;
  const bool is_reversed = needs.direction == Direction::in;
  const StoredHeader::RowSet set = is_symmetric  ? StoredHeader::both_ways
                                   : is_reversed ? StoredHeader::in
                                                 : StoredHeader::out;
  const Range own = stored.share(set, peer.index(), peer.count());
  const Numbering numbering(peer, own.size());
  std::vector<VertexId> boundaries;
  for (int next = 1; next < peer.count() && numbering.of(next).begin < stored.vertex_count(); ++next)
    boundaries.push_back(stored.ids({numbering.of(next).begin, numbering.of(next).begin + 1})[0]);

  const NumberedRows loaded{stored.rows(set, own, needs.rules.weighted)};
  Graph graph(VertexIds(peer, stored.id_kind(), std::move(boundaries), stored.ids(own), stored.texts(own)), numbering,
              std::make_shared<EdgeStore>(peer), is_reversed ? NumberedRows() : loaded,
              is_reversed ? loaded : NumberedRows(), is_symmetric);
  reserve_for_algorithm(graph, needs);
  // The stored in-edges have the order of the files, and these must have that of their sources.
  return needs.direction == Direction::out_and_in ? graph.with_in_edges() : graph;
}

bool lists_the_stored_edges(const io::Matrix& table, const StoredArrays& stored) {
  const auto [edge_count, cols] = table.shape();
  if (stored.id_kind() == IdKind::text || (cols != 2 && cols != 3) ||
      edge_count != stored.header().rows[StoredHeader::out].edges) {
    return false;
  }
  std::uint64_t difference = 0;
  for_each_run_of_rows({0, edge_count}, [&](Range run) {
    const io::BlockView<double> listed = table.read<double>({run, {0, table.shape().cols}});
    for (std::size_t row = 0; row < listed.rows; ++row)
      difference += hash_of_edge(listed.row(row)[0], listed.row(row)[1], listed.cols == 3 ? listed.row(row)[2] : 1);
  });

  const Range all{0, stored.vertex_count()};
  const Array<VertexId> ids = stored.ids(all);
  const auto number_of = [&](std::size_t vertex) {
    return stored.id_kind() == IdKind::numbers ? static_cast<double>(ids[vertex])
                                               : static_cast<double>(signed_number_of(ids[vertex]));
  };
  const Rows out = stored.rows(StoredHeader::out, all, true);
  for (std::size_t vertex = 0; vertex < all.end; ++vertex) {
    for (std::size_t edge = out.starts[vertex]; edge < out.starts[vertex + 1]; ++edge)
      difference -= hash_of_edge(number_of(vertex), number_of(out.slots[edge]), out.weights[edge]);
  }
  return difference == 0;
}

}  // namespace bsp::graph::detail
