#include "inputs.hpp"

#include <bsp/io/generate.hpp>

namespace matmul {
namespace {

constexpr std::size_t example_size = 1024;
constexpr std::int64_t seed_a = 42;
constexpr std::int64_t seed_b = 1337;
constexpr std::string_view example_usage = "PEERS ROWS_A COLS_A ROWS_B COLS_B DEBUG";

template <class T>
T parse(const std::string& text, std::string_view name) {
  T value{};
  if (bsp::TextCodec<T>::parse(text, value)) return value;
  throw bsp::InputError(fmt::format("{}: {:?} is not {}", name, text, bsp::TextCodec<T>::expected()));
}

bsp::Shape product_shape(bsp::Shape a, const std::string& a_name, bsp::Shape b, const std::string& b_name) {
  if (a.cols == b.rows) return {a.rows, b.cols};
  throw bsp::InputError(fmt::format("cannot multiply {} ({} x {}) by {} ({} x {}): {} columns do not match {} rows{}",
                                    a_name, a.rows, a.cols, b_name, b.rows, b.cols, a.cols, b.rows,
                                    a.cols == b.cols ? "; if B is stored transposed, give --transpose-b" : ""));
}

}  // namespace

void Inputs::add_options(bsp::Options& options) {
  options.add("matrix-a,a", a.path, "the left matrix").key("bsp.input.dir");
  options.add("matrix-b,b", b.path, "the right matrix").key("matrixmultiplication.bsp.gpu.B.path");
  options.add("transpose-a", a.transposed, "the file holds A transposed");
  options.add("transpose-b", b.transposed, "the file holds B transposed, as Hama's C++ example keeps it");
  options.add("size", size_, fmt::format("generate both, N x N (default without files: {})", example_size)).at_least(1);
  options.add("example", example_arguments_, "the arguments of Hama's GPU example; DEBUG is true or false")
      .value_name(std::string(example_usage))
      .positional();
}

std::pair<bsp::Shape, bsp::Shape> Inputs::read_example_arguments(bsp::Job& job) const {
  const std::vector<std::string>& words = example_arguments_;
  if (words.size() != 6) {
    throw bsp::InputError(
        fmt::format("expected -a A -b B, or the six arguments {}, and found {}", example_usage, words.size()));
  }
  const auto peers = parse<int>(words[0], "PEERS");
  if (job.config().entries().at("bsp.peers.num").origin == "--peers" && job.peer_count() != peers) {
    throw bsp::InputError(fmt::format("PEERS is {}, but --peers is {}", peers, job.peer_count()));
  }
  job.config().set("bsp.peers.num", {.value = words[0], .origin = "PEERS"});
  if (parse<bool>(words[5], "DEBUG")) job.config().set("bsp.debug", "true");
  return {{parse<std::size_t>(words[1], "ROWS_A"), parse<std::size_t>(words[2], "COLS_A")},
          {parse<std::size_t>(words[3], "ROWS_B"), parse<std::size_t>(words[4], "COLS_B")}};
}

void Inputs::check_arguments(bsp::Job& job) {
  const bool has_files = !a.path.empty() || !b.path.empty();
  if (int{has_files} + int{size_.has_value()} + int{!example_arguments_.empty()} > 1) {
    throw bsp::InputError("give only one of: -a and -b (or their keys), --size, and the example's six arguments");
  }
  if (has_files) {
    if (a.path.empty() || b.path.empty()) throw bsp::InputError("-a and -b go together: give both matrices");
    for (Operand* operand : {&a, &b}) {
      operand->is_vector = like_numpy && job.is_binary_matrix(operand->path) && job.is_one_dimensional(operand->path);
      if (operand->is_vector) operand->transposed = operand == &a;  // A vector is a row on the left.
    }
    return;
  }
  if (a.transposed || b.transposed) throw bsp::InputError("--transpose-a and --transpose-b apply to -a and -b");
  const bsp::Shape square{size_.value_or(example_size), size_.value_or(example_size)};
  example_shapes_ = example_arguments_.empty() ? std::pair(square, square) : read_example_arguments(job);
}

bsp::Shape Inputs::open(bsp::Job& job) {
  check_arguments(job);
  if (example_shapes_) return product_shape(example_shapes_->first, "A", example_shapes_->second, "B");
  a.matrix = job.add_input(input_a, a.path, a.stored());
  b.matrix = job.add_input(input_b, b.path, b.stored());
  return product_shape(a.matrix.shape(), a.path, b.matrix.shape(), b.path);
}

Outline Inputs::outline(bsp::Job& job) {
  check_arguments(job);
  Outline found;
  const auto look_at = [&](const Operand& operand, bsp::ElementType& type) {
    const auto [shape, needs_decoding, format] = job.outline(operand.path, operand.stored());
    type = job.element_type(operand.path);
    if (needs_decoding) found.decoded_bytes += shape.rows * shape.cols * size_of(type);
    return shape;
  };
  const bsp::Shape left = example_shapes_ ? example_shapes_->first : look_at(a, found.a_type);
  const bsp::Shape right = example_shapes_ ? example_shapes_->second : look_at(b, found.b_type);
  product_shape(left, "A", right, "B");
  found.a_shape = left;
  found.b_shape = right;
  return found;
}

void Inputs::generate(bsp::Job& job, bsp::ElementType type) {
  if (!example_shapes_) return;
  const auto make = [&](const bsp::MatrixInput& input, bsp::Shape shape, std::int64_t seed) {
    const auto path = job.path(fmt::format("{}.rows", input.name()));
    bsp::io::generate_matrix(path, {shape, type}, bsp::io::Distribution::digits, seed);
    return Operand{path, job.add_input(input, path)};
  };
  a = make(input_a, example_shapes_->first, seed_a);
  b = make(input_b, example_shapes_->second, seed_b);
}

}  // namespace matmul
