// bsp convert and bsp generate.
#include <fmt/ranges.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/generate.hpp>
#include <bsp/io/location.hpp>
#include <bsp/io/matrix.hpp>

#include "bsp/cli/command.hpp"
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
    options.add("in", input_, "a matrix, or a directory of its parts").value_name("IN").positional().required();
    options.add("transpose", transpose_, "swap its rows and columns");
    add_dtype(options, dtype_, "keeps that of IN");
    options.add("out", output_, output_help).value_name("OUT").positional().required();
  }

  void run(const Config& config) override {
    io::format_for(output_);  // A bad name is refused before the work of reading.
    io::ReadOptions options = reading(config);
    const std::optional<ElementType> wanted = element_type_named(dtype_);
    options.refuse_rounded_integers = wanted && is_integer(*wanted);
    io::Loader loader(options);
    const io::SharedFileSet input = loader.find(input_);
    if (!input->listing().array.empty() && io::is_same_file(input_, output_) && output_ != input_)
      throw InputError(output_, "is the input, and all but the one array would be lost");
    const io::Matrix matrix = loader.matrix_of(loader.load_matrix(input, transpose_));
    const ConstMatrixRef entries = matrix.entries({{0, matrix.shape().rows}, {0, matrix.shape().cols}});
    const ElementType type = wanted.value_or(entries.type);
    // Other losses are the writer's to find, block by block. Only integers need this pass of their own.
    if (const auto loss = is_integer(entries.type) ? find_loss(entries, type) : std::nullopt) {
      if (loss->kind == Loss::Kind::does_not_fit) throw InputError(input_, loss->describe());
      io::report_rounded_integer(options, input_, loss->describe() + "; --dtype auto keeps it exact");
    }
    io::write_matrix(output_, entries, type, writing(config));
  }

 private:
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
