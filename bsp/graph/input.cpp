#include <strings.h>

#include <cmath>

#include <bsp/graph/input.hpp>
#include <bsp/io/location.hpp>

#include "edge_table.hpp"

namespace bsp::graph {

namespace {

constexpr LineInput edge_lines{"edges"};
constexpr LineInput vertex_lines{"vertices"};
constexpr MatrixInput edge_table{"edges"};
constexpr MatrixInput vertex_table{"vertices"};
constexpr MatrixInput weight_table{"weights"};

/// Which inputs are matrices, and not text.
struct Tables {
  bool edges = false;
  bool vertices = false;
  /// The edges are a sparse matrix of SciPy's, whose rows count from 0, while those of its text count from 1.
  bool counts_from_zero = false;
  EdgeColumns columns{};
};

constexpr Value<Tables> tables{"bsp.graph.tables"};

bool is_whole_weight(double weight) { return weight == std::trunc(weight) && std::abs(weight) <= 0x1p53; }

bool is_npz(const std::filesystem::path& path) {
  return ::strcasecmp(std::filesystem::path(io::without_secrets(path.native())).extension().c_str(), ".npz") == 0;
}

bool is_one_table(const Job& job, const Paths& paths) {
  if (paths.size() == 1) return job.is_binary_matrix(paths.front());
  for (const auto& path : paths) {
    if (is_npz(path) || job.is_binary_matrix(path))
      throw InputError(path, "is not text, so it must be the only file; give a directory for several parts");
  }
  return false;
}

/// Passes everything on with ids that are one lower.
class Renumbering final : public EdgeSink {
 public:
  explicit Renumbering(EdgeSink& sink) : sink_(&sink) {}

  void vertex(VertexId id) override { sink_->vertex(id - 1); }
  void edge(VertexId source, VertexId target, double weight) override { sink_->edge(source - 1, target - 1, weight); }

 private:
  EdgeSink* sink_;
};

}  // namespace

bool EdgeRules::allows(double weight) const {
  return (!whole_weights || is_whole_weight(weight)) &&
         (!weight_bounds || (weight >= weight_bounds->first && weight <= weight_bounds->second));
}

std::string EdgeRules::expected_of(double weight) const {
  if (!weight_bounds || (whole_weights && !is_whole_weight(weight))) return "a whole number";
  return fmt::format("a weight from {} to {}", weight_bounds->first, weight_bounds->second);
}

namespace detail {

void GraphInput::add_to(Options& options) {
  options
      .add("edges", edges_,
           "an edge list as text, Parquet or an array, adjacency lists, or a sparse matrix; text may be repeated")
      .key("bsp.input.dir")
      .required();
  options.add("vertices", vertices_, "a vertex on each line, for those that have no edge");
  options.add("undirected", undirected_, "each edge goes both ways");
  options.add("adjacency", adjacency_, "each line is a vertex and its neighbours, as is taken for a name in .adj");
}

void GraphInput::add_unless_taken(Options& options) {
  if (!options.has("edge-weights"))
    options.add("edge-weights", weights_, "a column with the weight of each edge of an array");
}

void GraphInput::prepare(Job& job) const {
  Tables are{is_one_table(job, edges_), is_one_table(job, vertices_)};
  if (are.edges) {
    if (adjacency_) throw InputError(edges_.front(), "is not text, so it cannot hold adjacency lists");
    const io::Matrix edges = job.add_input(edge_table, edges_.front());
    const io::Matrix weights = weights_.empty() ? io::Matrix() : job.add_input(weight_table, weights_);
    are.columns = find_edge_columns(edges, job.details(edges_.front()), weights_.empty() ? nullptr : &weights);
  } else {
    if (!weights_.empty()) throw InputError("--edge-weights goes with edges in an array; text has them in its lines");
    job.add_input(edge_lines, edges_);
    are.counts_from_zero = edges_.size() == 1 && is_npz(edges_.front());
  }
  job.share_afresh(tables, are);
  if (!are.vertices) {
    if (!vertices_.empty()) job.add_input(vertex_lines, vertices_);
  } else if (const Shape shape = job.add_input(vertex_table, vertices_.front()).shape(); shape.cols != 1) {
    throw InputError(vertices_.front(),
                     fmt::format("is {} x {}, and not one column of vertices", shape.rows, shape.cols));
  }
}

void GraphInput::read(Peer& peer, EdgeRules rules, EdgeSink& sink) const {
  const Tables are = peer.shared(tables);
  rules.adjacency = adjacency_;
  if (are.edges) {
    const io::Matrix weights = weights_.empty() ? io::Matrix() : peer.matrix(weight_table);
    read_edge_table(peer, peer.matrix(edge_table), are.columns, weights_.empty() ? nullptr : &weights, rules, sink);
  } else {
    Renumbering from_zero(sink);
    read_edges(peer, edge_lines, rules, are.counts_from_zero ? from_zero : sink);
  }
  if (are.vertices) return read_vertex_table(peer, peer.matrix(vertex_table), sink);
  if (!vertices_.empty()) read_vertices(peer, vertex_lines, sink);
}

std::size_t GraphInput::bytes(Peer& peer) {
  if (peer.shared(tables).edges) return peer.split(peer.matrix(edge_table).shape().rows).size() * 2 * sizeof(VertexId);
  std::size_t total = 0;
  for (const TextSplit& split : peer.texts(edge_lines)) total += split.bytes.size();
  return total;
}

}  // namespace detail
}  // namespace bsp::graph
