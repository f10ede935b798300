// bsp convert and bsp generate.
#include <bsp/io/generate.hpp>
#include <bsp/io/matrix.hpp>

#include "bsp/cli/command.hpp"
#include "io/loader.hpp"

namespace bsp::cli {
namespace {

constexpr const char* output_help = "the file to write; its extension names the format";

class Convert final : public Command {
 public:
  void options(Options& options) override {
    options.add("in", input_, "a matrix, or a directory of its parts").value_name("IN").positional().required();
    options.add("transpose", transpose_, "swap its rows and columns");
    options.add("out", output_, output_help).value_name("OUT").positional().required();
  }

  void run(const Config& config) override {
    io::format_for(output_);  // A bad name is refused before the work of reading.
    const io::Matrix matrix = io::Loader(reading(config)).load_matrix(input_, transpose_).matrix();
    io::write_matrix(output_, matrix.shape(), matrix.values(), writing(config));
  }

 private:
  bool transpose_ = false;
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
    options.add("graph", graph_, "write an edge list in place of a matrix").choices({"kronecker"});
    options.add("scale", scale_, "for a graph of 2^N vertices");
    options.add("edge-factor", edge_factor_, "its edges for each vertex");
    options.add("seed", seed_, "for a matrix, it seeds java.util.Random, which draws the entries row by row");
  }

  void run(const Config& config) override {
    if (graph_ || scale_) {
      if (!scale_ || size_ || rows_ || cols_) throw InputError("the size of a graph is given by --scale");
      return io::generate_graph(output_, *scale_, edge_factor_, seed_, writing(config).threads);
    }
    const auto rows = rows_ ? rows_ : size_;
    const auto cols = cols_ ? cols_ : size_;
    if (!rows || !cols) throw InputError("give --size, or --rows and --cols");
    io::generate_matrix(output_, {*rows, *cols},
                        values_ == "digits" ? io::Distribution::digits : io::Distribution::uniform, seed_,
                        writing(config));
  }

 private:
  std::filesystem::path output_;
  std::optional<std::size_t> size_, rows_, cols_;
  std::string values_ = "uniform";
  std::optional<std::string> graph_;
  std::optional<int> scale_;
  std::size_t edge_factor_ = 16;
  std::int64_t seed_ = 42;
};

}  // namespace

std::unique_ptr<Command> make_convert() { return std::make_unique<Convert>(); }
std::unique_ptr<Command> make_generate() { return std::make_unique<Generate>(); }

}  // namespace bsp::cli
