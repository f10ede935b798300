// The job that `bsp convert` runs to store a graph. It loads the graph in each way that an app may ask for, so that a
// stored graph gives what its text would.
#include <bsp/bsp.hpp>
#include <bsp/graph/detail/graph_input.hpp>

#include "stored_graph.hpp"

namespace {

using bsp::graph::Direction;
using bsp::graph::Graph;

constexpr bsp::MatrixInput table{"table"};

class StoreGraph final : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Stores a graph for quick loading. `bsp convert --graph` runs it.");
    input_.add_to(options);
    input_.add_unless_taken(options);
    options.add("output,o", output_, "the .rows file to write").required();
    options.add("with-matrix", matrix_type_, "also store the edges as a matrix of this type")
        .choices(bsp::element_type_names())
        .value_name("TYPE");
  }

  void prepare(bsp::Job& job) override {
    job.set_default_peer_count(1);
    if (job.peer_count() != 1) throw bsp::InputError("a graph is stored by one peer");
    input_.prepare(job);
    if (matrix_type_) job.add_input(table, input_.edges().front());
  }

  void bsp(bsp::Peer& peer) override {
    const auto load = [&](Direction direction) {
      return input_.load(peer, {.rules = {.weighted = true}, .direction = direction}, direction != Direction::out);
    };
    const Graph out = load(Direction::out);
    const Graph in = load(Direction::in);
    const bsp::io::Matrix matrix = matrix_type_ ? peer.matrix(table) : bsp::io::Matrix();
    const auto [rows, cols] = matrix.shape();
    bsp::graph::detail::write_stored_graph(
        output_, out, in, load(Direction::both_ways),
        matrix_type_ ? matrix.entries({{0, rows}, {0, cols}}) : bsp::ConstMatrixRef(),
        bsp::element_type_named(matrix_type_.value_or("")).value_or(bsp::ElementType::f64));
    peer.counter("graph.vertices") = out.size();
    peer.counter("graph.edges") = static_cast<std::int64_t>(out.edge_count());
  }

 private:
  bsp::graph::detail::GraphInput input_;
  std::filesystem::path output_;
  std::optional<std::string> matrix_type_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<StoreGraph>(argc, argv); }
