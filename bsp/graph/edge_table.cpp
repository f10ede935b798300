#include "edge_table.hpp"

#include <cmath>

namespace bsp::graph {
namespace {

constexpr std::size_t rows_at_a_time = std::size_t{1} << 14;

/// Three edges with weights have the same shape as the adjacency matrix of three vertices.
bool may_be_adjacency_matrix(const io::Matrix& table) {
  if (table.shape() != Shape{3, 3}) return false;
  const std::span<const double> values = table.values();
  const auto is_binary = [](double value) { return value == 0 || value == 1; };
  return (values[0] == 0 && values[4] == 0 && values[8] == 0) || std::ranges::all_of(values, is_binary);
}

/// Returns the ids in `block`. Past the largest whole number up to which its type holds all, an id may have been
/// rounded to another vertex's.
io::BlockView<VertexId> ids_in(const io::Matrix& table, Block block) {
  const io::BlockView<VertexId> ids = table.read<VertexId>(block);
  if (is_integer(table.element_type())) return ids;
  constexpr std::array digits{53, 24, 11, 8};  // In the order of ElementType.
  const VertexId limit = VertexId{1} << digits.at(static_cast<std::size_t>(table.element_type()));
  for (std::size_t row = 0; row < ids.rows; ++row) {
    if (const VertexId id = std::ranges::max(ids.row(row)); id >= limit) {
      throw InputError(table.name(),
                       fmt::format("row {} holds the id {}, which may have lost digits in {}; store ids as integers",
                                   block.rows.begin + row, id, name_of(table.element_type())));
    }
  }
  return ids;
}

template <class Visit>
void for_each_run_of_rows(Range rows, Visit visit) {
  for (std::size_t first = rows.begin; first < rows.end; first += rows_at_a_time)
    visit(Range{first, std::min(rows.end, first + rows_at_a_time)});
}

}  // namespace

void require_edge_table(const io::Matrix& edges, const io::Matrix* weights) {
  const auto [rows, cols] = edges.shape();
  if (cols != 2 && (cols != 3 || weights != nullptr)) {
    const char* advice = rows == cols ? "; an adjacency matrix must be sparse" : rows == 2 ? "; transpose it" : "";
    throw InputError(edges.name(),
                     fmt::format("is {} x {}, but edges have a source, a target and perhaps a weight in each row{}",
                                 rows, cols, advice));
  }
  if (may_be_adjacency_matrix(edges))
    throw InputError(edges.name(),
                     "looks like an adjacency matrix, which must be sparse; edges like these need their weights apart");
  if (weights != nullptr && weights->shape() != Shape{rows, 1}) {
    throw InputError(weights->name(), fmt::format("is {} x {}, and the edges need a column of {} weights",
                                                  weights->shape().rows, weights->shape().cols, rows));
  }
}

void warn_of_unread_weights(std::string_view file) {
  fmt::print(stderr, "{}: warning: its weights are ignored, since this app counts every edge alike\n", file);
}

void read_edge_table(const Peer& peer, const io::Matrix& edges, const io::Matrix* weights, const EdgeRules& rules,
                     EdgeSink& sink) {
  if (weights == nullptr && edges.shape().cols == 3) weights = &edges;
  if (weights != nullptr && !rules.weighted) {
    if (rules.notes_unread_weights && peer.index() == 0) warn_of_unread_weights(edges.name().string());
    weights = nullptr;
  }
  for_each_run_of_rows(peer.split(edges.shape().rows), [&](Range rows) {
    const io::BlockView<VertexId> ends = ids_in(edges, {rows, {0, 2}});
    io::BlockView<double> given;
    if (weights != nullptr) given = weights->read<double>({rows, {weights->shape().cols - 1, weights->shape().cols}});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const double weight = weights == nullptr ? 1 : given.row(row)[0];
      if (weights != nullptr && !rules.allows(weight)) {
        throw InputError(weights->name(), fmt::format("row {} holds {}, which is not {}", rows.begin + row, weight,
                                                      rules.expected_of(weight)));
      }
      sink.edge(ends.row(row)[0], ends.row(row)[1], weight);
    }
  });
}

void read_vertex_table(const Peer& peer, const io::Matrix& vertices, EdgeSink& sink) {
  for_each_run_of_rows(peer.split(vertices.shape().rows), [&](Range rows) {
    const io::BlockView<VertexId> ids = ids_in(vertices, {rows, {0, 1}});
    for (std::size_t row = 0; row < rows.size(); ++row) sink.vertex(ids.row(row)[0]);
  });
}

}  // namespace bsp::graph
