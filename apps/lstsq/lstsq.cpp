// Least squares, with an optional ridge and intercept.
#include <fmt/ranges.h>

#include <cfloat>

#include <bsp/linalg/lstsq.hpp>

#include "../common/linalg_app.hpp"

namespace {

namespace linalg = bsp::linalg;

constexpr bsp::MatrixInput input_a{"A"};
constexpr bsp::MatrixInput input_b{"B"};
constexpr bsp::MatrixOutput output_x{"X"};
constexpr bsp::Value<linalg::LeastSquaresResult> outcome{"outcome"};

constexpr std::size_t most_printed_residuals = 8;

class LeastSquares : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe("Finds the X for which A X is nearest to B, by a QR factorisation in float64.");
    options.add("matrix-a,a", a_, "A, with an observation in each row").required();
    options.add("matrix-b,b", b_, "B, with a column for each right-hand side").required();
    options.add("output,o", output_, "for X, with a row for each column of A");
    options.add("ridge", problem_.ridge, "add this multiple of |x|^2 to the squared residual").at_least(0);
    options.add("intercept", problem_.intercept, "fit a constant too, as the last row of X; the ridge spares it");
    add_common_options(options);
    add_verify_option(options);
  }

  void prepare(bsp::Job& job) override {
    if (std::error_code is_missing; a_ == b_ || std::filesystem::equivalent(a_, b_, is_missing))
      throw bsp::InputError(b_,
                            "is both A and B; save B's columns with `bsp convert --columns`, and give --columns for A");
    const bsp::MatrixSpec a = add_input(job, input_a, a_);
    const bsp::MatrixSpec b = add_input(job, input_b, b_);
    prefer_one_peer_if_wide(job, a.shape);
    const auto estimate = [&](const linalg::Resources& resources) {
      return estimate_least_squares(a.shape, b.shape, resources);
    };
    if (!plan(job, estimate, bytes_of(a) + bytes_of(b))) return;
    bsp::MatrixSpec x({a.shape.cols + (problem_.intercept ? 1 : 0), b.shape.cols}, result_type(a.type, b.type));
    x.one_dimensional = b.shape.cols == 1 && job.is_one_dimensional(b_);
    add_output(job, output_x, x, output_);
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    linalg::LeastSquares solver(context, peer.matrix(input_a), peer.matrix(input_b), problem_);
    solve(peer, solver);
    if (peer.index() != 0) return;
    const linalg::Dense& x = solver.result().x;
    peer.write(output_x, {{0, x.rows}, {0, x.cols}}, x.values);
    peer.report(outcome, solver.result());
  }

  void finish(bsp::Job& job) override {
    const linalg::LeastSquaresResult result = job.reports(outcome).values().front();
    const std::vector<double>& values = result.singular_values;
    job.add_figure("rank", static_cast<double>(result.rank));
    job.add_figure("residuals", result.residuals);
    job.add_figure("singular values", values);
    std::vector<double> shares = result.residuals;
    for (std::size_t side = 0; side < shares.size(); ++side) shares[side] /= result.side_lengths[side];
    job.add_chart({"Residual, as a share of the right-hand side",
                   "column of B",
                   {numbered("residual", shares, 0)},
                   bsp::Chart::Style::bars});
    job.add_chart(
        {.title = "Singular values", .x_label = "number", .series = {numbered("value", values)}, .logarithmic = true});
    warn_of_dependence(job, result);
    publish(job, "", "that each residual is orthogonal to every column of A");
    const auto shown = std::span(result.residuals).first(std::min(shares.size(), most_printed_residuals));
    fmt::print("Rank {} of {}, condition {:.4g}, residual {:.10g}{}\n", result.rank, values.size(),
               result.rank == values.size() ? values.front() / values.back() : HUGE_VAL, fmt::join(shown, " "),
               shown.size() < shares.size() ? " ..." : "");
  }

 private:
  void warn_of_dependence(const bsp::Job& job, const linalg::LeastSquaresResult& result) const {
    const std::size_t columns = result.singular_values.size();
    const bsp::ElementType type = matrix(input_a).element_type();
    const double precision = is_integer(type) || type == bsp::ElementType::f64 ? DBL_EPSILON : FLT_EPSILON;
    if (result.rank < columns) {
      job.warn("only {} of the {} columns of A are independent{}, so X is {} of many solutions", result.rank, columns,
               problem_.intercept ? " of one another and of the constant" : "",
               result.is_shortest ? "the shortest" : "one");
    } else if (result.scaled_condition * precision > 0.01) {
      job.warn("the columns of A are nearly dependent, so rounding in its {} values may decide X; try --ridge",
               name_of(type));
    }
  }

  std::filesystem::path a_, b_, output_;
  linalg::LeastSquaresOptions problem_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<LeastSquares>(argc, argv); }
