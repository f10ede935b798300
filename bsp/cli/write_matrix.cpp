// bsp convert and bsp generate.
#include <fmt/ranges.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/generate.hpp>
#include <bsp/io/location.hpp>
#include <bsp/io/matrix.hpp>

#include "bsp/cli/command.hpp"
#include "bsp/cli/graph_store.hpp"
#include "bsp/console.hpp"
#include "bsp/graph/evidence.hpp"
#include "io/loader.hpp"

namespace bsp::cli {
namespace {

constexpr const char* output_help = "the file to write; its extension names the format";

void add_dtype(Options& options, std::string& dtype, const std::string& meaning_of_auto) {
  std::vector<std::string> names = element_type_names();
  const std::string help =
      fmt::format("the element type to write: {}, or auto, which {}", fmt::join(names, ", "), meaning_of_auto);
  names.emplace_back("auto");
  options.add("dtype", dtype, help).choices(std::move(names)).value_name("TYPE");
}

class Convert final : public Command {
 public:
  void options(Options& options) override {
    options.add("in", input_, "a matrix or a graph, or a directory of its parts")
        .value_name("IN")
        .positional()
        .required();
    options.add("transpose", transpose_, "swap its rows and columns");
    add_dtype(options, dtype_, "keeps that of IN");
    options.add("graph", graph_, "store IN as a graph, which the graph apps then load without parsing");
    options.add("vertices", vertices_, "with --graph: a vertex on each line, for those that have no edge");
    options.add("ids", ids_, "with --graph: what the files call the vertices").choices({"auto", "numbers", "text"});
    options.add("adjacency", adjacency_, "with --graph: each line is a vertex and its neighbours");
    options.add("metis", metis_, "with --graph: the edges are in the format of METIS");
    options.add("out", output_, output_help).value_name("OUT").positional().required();
  }

  void run(const Config& config) override {
    io::format_for(output_);  // A bad name is refused before the work of reading.
    if (graph_ && (transpose_ || dtype_ != "f64"))
      throw InputError("--transpose and --dtype apply to a matrix, and not to a graph");
    if (graph_) return convert_graph(config);
    if (!graph_flags().empty()) throw InputError("--vertices, --ids, --adjacency and --metis go with --graph");
    io::ReadOptions options = reading(config);
    const std::optional<ElementType> wanted = element_type_named(dtype_);
    options.refuse_rounded_integers = wanted && is_integer(*wanted);
    io::Loader loader(options);
    const io::SharedFileSet input = loader.find(input_);
    if (!input->listing().array.empty() && io::is_same_file(input_, output_) && output_ != input_)
      throw InputError(output_, "is the input, and all but the one array would be lost");
    const std::optional<TextSplit> text =
        !transpose_ && io::extension_of(output_) == ".rows" ? first_text(loader, *input) : std::nullopt;
    const bool is_graph = text && graph::is_evidently_graph(*text);
    io::Matrix matrix;
    try {
      matrix = loader.matrix_of(loader.load_matrix(input, transpose_));
    } catch (const InputError&) {
      if (!is_graph) throw;
      return convert_graph(config);
    }
    const ConstMatrixRef entries = matrix.entries({{0, matrix.shape().rows}, {0, matrix.shape().cols}});
    const ElementType type = wanted.value_or(entries.type);
    // Other losses are the writer's to find, block by block. Only integers need this pass of their own.
    if (const auto loss = is_integer(entries.type) ? find_loss(entries, type) : std::nullopt) {
      if (loss->kind == Loss::Kind::does_not_fit) throw InputError(input_, loss->describe());
      io::report_rounded_integer(options, input_, loss->describe() + "; --dtype auto keeps it exact");
    }
    if (is_graph || (text && is_worth_storing_as_graph(matrix))) {
      const auto cause = store_graph(config, input_, output_, {fmt::format("--with-matrix={}", name_of(type))});
      if (!cause) return;
      if (is_graph) console::warn("stored it as a matrix, and not as a graph: " + *cause);
    }
    io::write_matrix(output_, entries, type, writing(config));
  }

 private:
  [[nodiscard]] std::vector<std::string> graph_flags() const {
    std::vector<std::string> flags;
    std::ranges::transform(vertices_, std::back_inserter(flags),
                           [](const auto& path) { return "--vertices=" + path.string(); });
    if (ids_ != "auto") flags.push_back("--ids=" + ids_);
    if (adjacency_) flags.emplace_back("--adjacency");
    if (metis_) flags.emplace_back("--metis");
    return flags;
  }

  void convert_graph(const Config& config) const {
    if (io::extension_of(output_) != ".rows") throw InputError(output_, "the name of a stored graph must end in .rows");
    if (io::is_same_file(input_, output_)) throw InputError(output_, "is the input, whose matrix would be lost");
    if (const auto cause = store_graph(config, input_, output_, graph_flags())) throw InputError(*cause);
  }

  bool graph_ = false;
  std::vector<std::filesystem::path> vertices_;
  std::string ids_ = "auto";
  bool adjacency_ = false;
  bool metis_ = false;
  bool transpose_ = false;
  std::string dtype_ = "f64";
  std::filesystem::path input_;
  std::filesystem::path output_;
};

class Generate final : public Command {
 public:
  void options(Options& options) override {
    options.add("out", output_, "the file to write; its extension names a matrix's format, and a graph is text")
        .value_name("OUT")
        .positional()
        .required();
    options.add("size", size_, "rows and columns of a square matrix");
    options.add("rows", rows_, "rows, in place of --size");
    options.add("cols", cols_, "columns, in place of --size");
    options.add("values", values_, "reals from -1 to 1, or whole numbers from 1 to 9").choices({"uniform", "digits"});
    add_dtype(options, dtype_, "is f64");
    options.add("graph", graph_, "write an edge list in place of a matrix").choices({"kronecker"});
    options.add("scale", scale_, "for a graph of 2^N vertices");
    options.add("edge-factor", edge_factor_, "its edges for each vertex");
    options.add("seed", seed_, "for a matrix, it seeds java.util.Random, which draws the entries row by row");
  }

  void run(const Config& config) override {
    if (graph_ || scale_) {
      if (!scale_ || size_ || rows_ || cols_) throw InputError("the size of a graph is given by --scale");
      if (dtype_ != "f64") throw InputError("--dtype applies to a matrix, and a graph is text");
      return io::generate_graph(output_, *scale_, edge_factor_, seed_, writing(config).threads);
    }
    const auto rows = rows_ ? rows_ : size_;
    const auto cols = cols_ ? cols_ : size_;
    if (!rows || !cols) throw InputError("give --size, or --rows and --cols");
    io::generate_matrix(output_, io::MatrixSpec({*rows, *cols}, element_type_named(dtype_).value_or(ElementType::f64)),
                        values_ == "digits" ? io::Distribution::digits : io::Distribution::uniform, seed_,
                        writing(config));
  }

 private:
  std::filesystem::path output_;
  std::optional<std::size_t> size_, rows_, cols_;
  std::string values_ = "uniform";
  std::string dtype_ = "f64";
  std::optional<std::string> graph_;
  std::optional<int> scale_;
  std::size_t edge_factor_ = 16;
  std::int64_t seed_ = 42;
};

}  // namespace

std::unique_ptr<Command> make_convert() { return std::make_unique<Convert>(); }
std::unique_ptr<Command> make_generate() { return std::make_unique<Generate>(); }

}  // namespace bsp::cli
