#include <strings.h>

#include <cmath>

#include <bsp/graph/detail/graph_input.hpp>
#include <bsp/io/location.hpp>
#include <bsp/io/stored_graph.hpp>

#include "edge_reader.hpp"
#include "edge_table.hpp"
#include "loader.hpp"
#include "stored_graph.hpp"

namespace bsp::graph {

/// How the master has declared the inputs to the peers.
struct detail::InputForms {
  /// A `typed` input is a Parquet table that is read as text.
  enum class Form : std::uint8_t { text, typed, table, stored };

  Form edges = Form::text;
  Form vertices = Form::text;
  /// The edges are a sparse matrix of SciPy's, whose rows count from 0, while those of its text count from 1.
  bool counts_from_zero = false;
  EdgeColumns columns{};
};

namespace {

using Form = detail::InputForms::Form;

constexpr LineInput edge_lines{"edges"};
constexpr LineInput vertex_lines{"vertices"};
constexpr MatrixInput edge_table{"edges"};
constexpr MatrixInput stored_bytes{"graph"};
constexpr MatrixInput vertex_table{"vertices"};
constexpr MatrixInput weight_table{"weights"};

constexpr Value<detail::InputForms> input_forms{"bsp.graph.forms"};

bool is_whole_weight(double weight) { return weight == std::trunc(weight) && std::abs(weight) <= 0x1p53; }

bool is_npz(const std::filesystem::path& path) {
  return ::strcasecmp(std::filesystem::path(io::without_secrets(path.native())).extension().c_str(), ".npz") == 0;
}

bool is_one_table(const Job& job, const Paths& paths) {
  if (paths.size() == 1) return job.is_binary_matrix(paths.front());
  for (const auto& path : paths) {
    if (is_npz(path) || job.is_binary_matrix(path) || job.holds_graph(path) || job.is_typed_table(path))
      throw InputError(path, "is not text, so it must be the only file; give a directory for several parts");
  }
  return false;
}

/// Tells the peers which columns of `edges`, the matrix at `path`, they are to read. `weight_path` may be empty.
void declare_table(Job& job, const io::Matrix& edges, const std::filesystem::path& path,
                   const std::filesystem::path& weight_path, detail::InputForms& forms) {
  const io::Matrix weights = weight_path.empty() ? io::Matrix() : job.add_input(weight_table, weight_path);
  forms.columns = find_edge_columns(edges, job.details(path), weight_path.empty() ? nullptr : &weights);
  forms.edges = Form::table;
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
  if (!options.has("ids")) {
    options.add("ids", ids_, "what the files call the vertices; auto goes by their first lines")
        .choices({"auto", "numbers", "text"});
  }
  if (!options.has("metis")) options.add("metis", metis_, "the edges are in the format of METIS");
}

void GraphInput::prepare_edges(Job& job, InputForms& forms) const {
  const std::filesystem::path& path = edges_.front();
  const bool is_binary = is_one_table(job, edges_) || job.holds_graph(path) || job.is_typed_table(path);
  if (is_binary && (adjacency_ || metis_)) throw InputError(path, "is not text, so it cannot hold adjacency lists");
  if (is_binary && job.holds_graph(path)) {
    const io::Matrix bytes = job.add_input(stored_bytes, fmt::format("{}:{}", path.string(), io::stored_graph_name));
    if (vertices_.empty() && weights_.empty() && (ids_ != "text" || StoredArrays(bytes).id_kind() == IdKind::text)) {
      forms.edges = Form::stored;
      return;
    }
    // The flags cannot change a stored graph, but a matrix of the same edges can take its place.
    const io::Matrix edges = job.is_binary_matrix(path) ? job.add_input(edge_table, path) : io::Matrix();
    if (!lists_the_stored_edges(edges, StoredArrays(bytes))) {
      throw InputError(path,
                       "is a stored graph, which keeps the vertices, ids and weights that it was stored with; store it "
                       "again with `bsp convert --graph`, which takes --vertices and --ids, or give the text");
    }
    return declare_table(job, edges, path, weights_, forms);
  }
  if (is_binary && weights_.empty() && ids_ != "numbers" && may_have_ends_among_text(job, path)) {
    job.add_table_as_text(edge_lines, path);
    forms.edges = Form::typed;
  } else if (is_binary) {
    declare_table(job, job.add_input(edge_table, path), path, weights_, forms);
  } else {
    if (!weights_.empty()) throw InputError("--edge-weights goes with edges in an array; text has them in its lines");
    job.add_input(edge_lines, edges_);
    forms.counts_from_zero = edges_.size() == 1 && is_npz(path);
  }
}

void GraphInput::prepare(Job& job) const {
  InputForms forms;
  prepare_edges(job, forms);
  if (vertices_.size() == 1 && forms.edges != Form::table && job.is_typed_table(vertices_.front())) {
    job.add_table_as_text(vertex_lines, vertices_.front());
    forms.vertices = Form::typed;
  } else if (!is_one_table(job, vertices_)) {
    if (!vertices_.empty()) job.add_input(vertex_lines, vertices_);
  } else {
    const Shape shape = job.add_input(vertex_table, vertices_.front()).shape();
    if (shape.cols != 1) {
      throw InputError(vertices_.front(),
                       fmt::format("is {} x {}, and not one column of vertices", shape.rows, shape.cols));
    }
    forms.vertices = Form::table;
  }
  job.share_afresh(input_forms, forms);
}

void GraphInput::read(Peer& peer, const EdgeRules& rules, Reading reading, EdgeSink& sink) const {
  const InputForms forms = peer.shared(input_forms);
  if (forms.edges == Form::table) {
    const io::Matrix weights = weights_.empty() ? io::Matrix() : peer.matrix(weight_table);
    agree_on_negative_ids(peer, [&] {
      read_edge_table(peer, peer.matrix(edge_table), forms.columns, weights_.empty() ? nullptr : &weights, rules,
                      reading, sink);
    });
  } else {
    Renumbering from_zero(sink);
    read_edges(peer, edge_lines, rules, reading, forms.counts_from_zero ? from_zero : sink);
  }
  reading.is_typed = forms.vertices == Form::typed;
  if (forms.vertices == Form::table) {
    agree_on_negative_ids(peer, [&] { read_vertex_table(peer, peer.matrix(vertex_table), reading, sink); });
  } else if (!vertices_.empty()) {
    read_vertices(peer, vertex_lines, Holds::vertices, {}, reading, sink);
  }
}

Graph GraphInput::load(Peer& peer, Needs needs, bool is_silent) const {
  if (needs.direction != Direction::either_way && (undirected_ || needs.rules.undirected))
    needs.direction = Direction::both_ways;
  const InputForms forms = peer.shared(input_forms);
  if (forms.edges == Form::stored) return load_stored_graph(peer, peer.matrix(stored_bytes), needs);

  needs.rules.undirected = needs.direction == Direction::both_ways || needs.direction == Direction::either_way;
  needs.rules.adjacency = adjacency_;
  Reading reading{.kind = ids_ == "text" ? IdKind::text : IdKind::numbers,
                  .is_text_by_flag = ids_ == "text",
                  .may_turn_signed = true,
                  .is_typed = forms.edges == Form::typed,
                  .is_metis = metis_,
                  .has_flags = true,
                  .is_silent = is_silent};
  std::size_t bytes = 0;
  if (forms.edges == Form::table) {
    bytes = peer.split(peer.matrix(edge_table).shape().rows).size() * 2 * sizeof(VertexId);
  } else {
    if (ids_ != "numbers") settle_ids(peer, edge_lines, needs.rules, reading);
    for (const TextSplit& split : peer.texts(edge_lines)) bytes += split.bytes.size();
  }
  const auto load_as = [&](IdKind kind) {
    reading.kind = kind;
    return build_graph(peer, needs, kind, bytes, [&](NameTable& names, EdgeSink& sink) {
      reading.names = &names;
      read(peer, needs.rules, reading, sink);
    });
  };
  try {
    return load_as(reading.kind);
  } catch (const NegativeId&) {
    return load_as(IdKind::signed_numbers);
  }
}

}  // namespace detail
}  // namespace bsp::graph
