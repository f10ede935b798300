#include "edge_table.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include <bsp/core/convert.hpp>

#include "column_roles.hpp"
#include "name_table.hpp"

namespace bsp::graph {
namespace {

/// Three edges with weights have the same shape as the adjacency matrix of three vertices.
bool may_be_adjacency_matrix(const io::Matrix& table) {
  if (table.shape() != Shape{3, 3}) return false;
  const std::span<const double> values = table.values();
  const auto is_binary = [](double value) { return value == 0 || value == 1; };
  return (values[0] == 0 && values[4] == 0 && values[8] == 0) || std::ranges::all_of(values, is_binary);
}

/// Returns the numbers in `block`. Past the largest whole number up to which its type holds all, one may have been
/// rounded to another vertex's.
template <class Number>
io::BlockView<Number> whole_numbers_in(const io::Matrix& table, Block block) {
  const io::BlockView<Number> ids = table.read<Number>(block);
  if (is_integer(table.element_type())) return ids;
  constexpr std::array digits{53, 24, 11, 8};  // In the order of ElementType.
  const double limit = std::ldexp(1, digits.at(static_cast<std::size_t>(table.element_type())));
  for (std::size_t row = 0; row < ids.rows; ++row) {
    for (const Number id : ids.row(row)) {
      if (std::abs(static_cast<double>(id)) < limit) continue;
      throw InputError(
          table.name(),
          fmt::format("row {} holds the id {}, which may have lost digits in {}; store ids as integers of one type, "
                      "and give any weights apart with --edge-weights",
                      block.rows.begin + row, id, name_of(table.element_type())));
    }
  }
  return ids;
}

bool has_negative(const io::Matrix& table, Block block) {
  const std::optional<Loss> loss = find_loss(table.borrow(block).entries, ElementType::u64);
  return loss && loss->value.starts_with('-');
}

/// Returns the ids of the vertices in `block`.
io::BlockView<VertexId> ids_in(const io::Matrix& table, Block block, const Reading& reading) {
  if (reading.kind == IdKind::numbers) {
    try {
      return whole_numbers_in<VertexId>(table, block);
    } catch (const InputError&) {
      if (reading.may_turn_signed && has_negative(table, block)) throw NegativeId();
      throw;
    }
  }
  const auto ids = std::make_shared<std::vector<VertexId>>();
  const auto add_all = [&](const auto& numbers) {
    for (std::size_t row = 0; row < numbers.rows; ++row) {
      for (const auto number : numbers.row(row)) {
        ids->push_back(reading.kind == IdKind::text ? reading.names->intern(fmt::to_string(number))
                                                    : id_of_signed(static_cast<std::int64_t>(number)));
      }
    }
  };
  if (reading.kind == IdKind::text && table.element_type() == ElementType::u64) {
    add_all(whole_numbers_in<std::uint64_t>(table, block));
  } else {
    add_all(whole_numbers_in<std::int64_t>(table, block));
  }
  return {ids->data(), block.rows.size(), block.cols.size(), block.cols.size(), ids};
}

/// Returns nothing if the names say nothing, so that the order of the columns must.
std::optional<EdgeColumns> columns_by_name(const std::filesystem::path& file, const MatrixDetails& details) {
  if (details.has_chosen_columns) return std::nullopt;
  if (details.column_names.empty() && details.leaves_out_columns)
    throw InputError(file, "has lists beside other columns; name the source, the target and any weight with --columns");
  if (details.column_names.empty()) return std::nullopt;
  std::map<Role, std::vector<std::size_t>> named;
  for (std::size_t column = 0; column < details.column_names.size(); ++column)
    named[role_named(details.column_names[column])].push_back(column);
  const std::size_t ends = named[Role::source].size() + named[Role::target].size();
  const std::vector<std::size_t>& weights = named[named[Role::weight].empty() ? Role::unknown : Role::weight];
  if (ends == 2 && named[Role::source].size() == 1 && weights.size() <= 1)
    return EdgeColumns{named[Role::source][0], named[Role::target][0], weights.empty() ? SIZE_MAX : weights[0]};
  const bool is_in_order = ends == 0 &&
                           (details.column_names.size() <= 2 || !may_number_edges(details.column_names.front())) &&
                           std::ranges::all_of(named[Role::weight], [](std::size_t column) { return column == 2; });
  // The ends may be among the columns of text, or in an index, and then any numbers would pass for them.
  if (is_in_order && !details.leaves_out_columns && details.column_names.size() <= 3) return std::nullopt;
  throw InputError(file, fmt::format("its columns of numbers, apart from any index, are {}; name the source, "
                                     "the target and any weight with --columns",
                                     fmt::join(details.column_names, ", ")));
}

EdgeColumns columns_by_order(const io::Matrix& edges, const MatrixDetails& details, const io::Matrix* weights) {
  const auto [rows, cols] = edges.shape();
  if (cols != 2 && (cols != 3 || weights != nullptr)) {
    const char* advice = rows == cols                          ? "; an adjacency matrix must be sparse"
                         : rows == 2                           ? "; transpose it"
                         : edges.name().extension() == ".rows" ? "; `bsp convert --graph` stores edges with their names"
                                                               : "";
    throw InputError(edges.name(),
                     fmt::format("is {} x {}, but edges have a source, a target and perhaps a weight in each row{}",
                                 rows, cols, advice));
  }
  if (details.column_names.empty() && may_be_adjacency_matrix(edges))
    throw InputError(edges.name(),
                     "looks like an adjacency matrix, which must be sparse; edges like these need their weights apart");
  return {0, 1, cols == 3 ? 2 : SIZE_MAX};
}

}  // namespace

EdgeColumns find_edge_columns(const io::Matrix& edges, const MatrixDetails& details, const io::Matrix* weights) {
  const std::optional<EdgeColumns> named = columns_by_name(edges.name(), details);
  const EdgeColumns columns = named ? *named : columns_by_order(edges, details, weights);
  const std::size_t rows = edges.shape().rows;
  if (weights != nullptr && weights->shape() != Shape{rows, 1}) {
    throw InputError(weights->name(), fmt::format("is {} x {}, and the edges need a column of {} weights",
                                                  weights->shape().rows, weights->shape().cols, rows));
  }
  return columns;
}

bool may_have_ends_among_text(const Job& job, const std::filesystem::path& path) {
  if (!job.is_typed_table(path)) return false;
  try {
    const MatrixDetails details = job.details(path);
    if (details.leaves_out_columns && !details.column_names.empty()) columns_by_name(path, details);
    return false;
  } catch (const InputError&) {
    return true;  // If its columns of text are not the cause, reading it as text finds the fault again.
  }
}

void warn_of_unread_weights(std::string_view file, const EdgeRules& rules) {
  if (!rules.notes_unread_weights || rules.weighted) return;
  fmt::print(stderr, "{}: warning: its weights are ignored{}\n", file,
             rules.flag_for_weights.empty() ? ", since this app counts every edge alike"
                                            : fmt::format("; {} uses them", rules.flag_for_weights));
}

void read_edge_table(const Peer& peer, const io::Matrix& edges, EdgeColumns columns, const io::Matrix* weights,
                     const EdgeRules& rules, const Reading& reading, EdgeSink& sink) {
  const std::size_t weight_column = weights == nullptr ? columns.weight : 0;
  if (weights == nullptr && columns.weight != SIZE_MAX) weights = &edges;
  if (weights != nullptr && !rules.weighted) {
    if (peer.index() == 0 && !reading.is_silent) warn_of_unread_weights(edges.name().string(), rules);
    weights = nullptr;
  }
  const Range mine = peer.split(edges.shape().rows);
  edges.prefetch({mine, {0, edges.shape().cols}});
  // Two columns side by side are read as one block, which for a table of ids alone needs no copy.
  const bool are_neighbours = columns.target == columns.source + 1;
  for_each_run_of_rows(mine, [&](Range rows) {
    const io::BlockView<VertexId> sources =
        ids_in(edges, {rows, {columns.source, columns.source + (are_neighbours ? 2 : 1)}}, reading);
    const io::BlockView<VertexId> targets =
        are_neighbours ? sources : ids_in(edges, {rows, {columns.target, columns.target + 1}}, reading);
    io::BlockView<double> given;
    if (weights != nullptr) given = weights->read<double>({rows, {weight_column, weight_column + 1}});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const double weight = weights == nullptr ? 1 : given.row(row)[0];
      if (weights != nullptr && !rules.allows(weight)) {
        throw InputError(weights->name(), fmt::format("row {} holds {}, which is not {}", rows.begin + row, weight,
                                                      rules.expected_of(weight)));
      }
      sink.edge(sources.row(row).front(), targets.row(row).back(), weight);
    }
  });
}

void read_vertex_table(const Peer& peer, const io::Matrix& vertices, const Reading& reading, EdgeSink& sink) {
  for_each_run_of_rows(peer.split(vertices.shape().rows), [&](Range rows) {
    const io::BlockView<VertexId> ids = ids_in(vertices, {rows, {0, 1}}, reading);
    for (std::size_t row = 0; row < rows.size(); ++row) sink.vertex(ids.row(row)[0]);
  });
}

}  // namespace bsp::graph
