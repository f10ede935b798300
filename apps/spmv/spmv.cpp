// y = A x for a sparse A. It shows the graph library's reader with no vertex program.
#include <bsp/bsp.hpp>
#include <bsp/graph/input.hpp>

namespace {

struct Term {
  std::size_t row;
  double product;
};

constexpr bsp::LineInput entries{"A"};
constexpr bsp::MatrixInput vector{"x"};
constexpr bsp::MatrixOutput product{"y"};
constexpr bsp::Channel<Term> terms{"terms"};
constexpr bsp::Value<std::size_t> row_count{"rows"};

/// Sends each product to the peer that has its row.
class Multiplier final : public bsp::graph::EdgeSink {
 public:
  Multiplier(bsp::Peer& peer, std::size_t rows_of_a_peer)
      : peer_(peer), x_(peer.matrix(vector).values()), rows_of_a_peer_(rows_of_a_peer) {}

  void edge(std::uint64_t row, std::uint64_t col, double value) override {
    peer_.send(static_cast<int>((row - 1) / rows_of_a_peer_), terms, {row - 1, value * x_[col - 1]});
  }

 private:
  bsp::Peer& peer_;
  std::span<const double> x_;
  std::size_t rows_of_a_peer_;
};

class SparseProduct : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Multiplies a sparse matrix by a vector, y = A x.");
    options.add("matrix-a,a", matrix_, "A, as a Matrix Market coordinate file or SciPy's .npz").required();
    options.add("vector,x", vector_, "x, as one column or one row in any matrix format").required();
    options.add("output,o", output_, "for y, as one column");
  }

  void prepare(bsp::Job& job) override {
    const bsp::MatrixOutline a = job.outline(matrix_);
    if (!job.details(matrix_).sparse_entries) {
      throw bsp::InputError(
          matrix_, "is not a Matrix Market coordinate file or a sparse .npz file; matmul multiplies dense matrices");
    }
    const bsp::Shape x = job.add_input(vector, vector_).shape();
    if (std::min(x.rows, x.cols) != 1 || x.rows * x.cols != a.shape.cols) {
      throw bsp::InputError(vector_,
                            fmt::format("is {} x {}, and A needs a vector of {}", x.rows, x.cols, a.shape.cols));
    }
    job.add_input(entries, {matrix_});
    job.share(row_count, a.shape.rows);
    output_ = job.add_output(product, {a.shape.rows, 1}, output_);
  }

  void bsp(bsp::Peer& peer) override {
    const std::size_t rows = peer.shared(row_count);
    const std::size_t share = rows / static_cast<std::size_t>(peer.count()) + 1;
    Multiplier multiplier(peer, share);
    bsp::graph::read_edges(peer, entries, {.weighted = true, .edges_only = true}, multiplier);
    peer.sync();
    // Terms come in the order of the file, so the sums are the same for any number of peers.
    const std::size_t first = std::min(rows, share * static_cast<std::size_t>(peer.index()));
    const bsp::Range mine{first, std::min(rows, first + share)};
    std::vector<double> sums(mine.size());
    for (const auto& [from, term] : peer.messages(terms)) sums[term.row - first] += term.product;
    peer.write(product, {mine, {0, 1}}, std::move(sums));
  }

  void finish(bsp::Job& job) override {
    job.publish();
    job.log("y is in {}", output_.string());
  }

 private:
  std::filesystem::path matrix_, vector_, output_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<SparseProduct>(argc, argv); }
