// The Gram, covariance or correlation matrix of a matrix's columns.
#include <bsp/linalg/gram.hpp>

#include "../common/linalg_app.hpp"

namespace {

namespace linalg = bsp::linalg;

constexpr bsp::MatrixInput input{"input"};
constexpr bsp::MatrixOutput output{"output"};
constexpr bsp::Value<std::vector<double>> diagonal{"diagonal"};

class Gram : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe("Computes X'X, or the covariances or correlations of the columns of X, with sums in float64.");
    options.add("input,i", input_, "X, with an observation in each row").key("bsp.input.dir").required();
    options.add("output,o", output_, "for the result, which has a row and a column for each column of X");
    options.add("kind", kind_, "what to compute").choices({"gram", "covariance", "correlation"});
    add_common_options(options);
    add_verify_option(options);
    add_device_options(options);
  }

  void prepare(bsp::Job& job) override {
    const bsp::MatrixSpec x = add_input(job, input, input_);
    prefer_one_peer_if_wide(job, x.shape);
    const auto estimate = [&](const linalg::Resources& resources) { return estimate_gram(x.shape, kind(), resources); };
    if (!plan(job, estimate, bytes_of(x))) return;
    add_output(job, output, {{x.shape.cols, x.shape.cols}, result_type(x.type)}, output_);
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    linalg::OutputSink sink(peer, output);
    linalg::Gram solver(context, peer.matrix(input), kind(), sink);
    solve(peer, solver);
    if (peer.index() == 0) peer.report(diagonal, solver.diagonal());
  }

  void finish(bsp::Job& job) override {
    const std::vector<double> values = job.reports(diagonal).values().front();
    job.add_chart({kind_ == "gram" ? "Sum of squares" : "Variance",
                   "column",
                   {numbered("diagonal", values, 0)},
                   bsp::Chart::Style::bars});
    if (const auto constant = std::ranges::count(values, 0.0); constant != 0 && kind_ == "correlation") {
      job.warn("the correlations of a constant column are NaN; there {} {}, from column {} on",
               constant == 1 ? "is" : "are", constant, std::ranges::find(values, 0.0) - values.begin());
    }
    publish(job, "", "every row, against a projection of the data");
  }

 private:
  [[nodiscard]] linalg::GramKind kind() const {
    if (kind_ == "gram") return linalg::GramKind::gram;
    return kind_ == "covariance" ? linalg::GramKind::covariance : linalg::GramKind::correlation;
  }

  std::filesystem::path input_, output_;
  std::string kind_ = "gram";
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Gram>(argc, argv); }
