// Graphs whose edges or vertices are the rows of a matrix, as in a .npy or a Parquet file.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// Which columns of a table are meant.
struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
  /// It is SIZE_MAX if the table has no weights.
  std::size_t weight = SIZE_MAX;
};

/// Cuts `rows` into runs that are small enough to convert at once.
template <class Visit>
void for_each_run_of_rows(Range rows, Visit visit) {
  constexpr std::size_t rows_at_a_time = std::size_t{1} << 14;
  for (std::size_t first = rows.begin; first < rows.end; first += rows_at_a_time)
    visit(Range{first, std::min(rows.end, first + rows_at_a_time)});
}

/// Goes by the names of the columns if they tell, and otherwise by their order. Throws InputError unless `edges` has a
/// source and a target in each row, and `weights` is null or has a weight for each edge.
EdgeColumns find_edge_columns(const io::Matrix& edges, const MatrixDetails& details, const io::Matrix* weights);

/// Returns true for a Parquet table whose columns of numbers alone do not make a list of edges.
bool may_have_ends_among_text(const Job& job, const std::filesystem::path& path);

/// Tells the user that the weights in `file` go unread, if the rules ask for that. Unlike Peer::log(), this also prints
/// under --quiet.
void warn_of_unread_weights(std::string_view file, const EdgeRules& rules);

/// Reads this peer's share of the rows into `sink`. Throws InputError, which names the row, if one breaks `rules`.
void read_edge_table(const Peer& peer, const io::Matrix& edges, EdgeColumns columns, const io::Matrix* weights,
                     const EdgeRules& rules, const Reading& reading, EdgeSink& sink);

/// The same for one column of vertices.
void read_vertex_table(const Peer& peer, const io::Matrix& vertices, const Reading& reading, EdgeSink& sink);

}  // namespace bsp::graph
