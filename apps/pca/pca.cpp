// The principal components of the rows of a matrix.
#include <numeric>

#include <bsp/linalg/pca.hpp>
#include <bsp/linalg/summary.hpp>

#include "../common/linalg_app.hpp"

namespace {

namespace linalg = bsp::linalg;

constexpr bsp::MatrixInput input{"input"};
constexpr bsp::MatrixOutput scores{"scores"};
constexpr bsp::MatrixOutput components{"axes"};
constexpr bsp::MatrixOutput variances{"variances"};
constexpr bsp::MatrixOutput mean{"mean"};
constexpr bsp::Value<linalg::PcaResult> outcome{"outcome"};

class Pca : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe("Finds the principal components of the rows of a matrix, and each row's scores along them.");
    options.add("input,i", input_, "the data, with an observation in each row").key("bsp.input.dir").required();
    options.add("count,k", count_, "the number of components").at_least(1).required();
    options.add("output,o", scores_, "for the scores, with a column for each component");
    options.add("components", components_, "for the components, one in each row");
    options.add("variances", variances_, "for the variance along each component");
    options.add("mean", mean_, "for the mean of each column");
    options.add("method", method_, "randomised suits wide data").choices({"auto", "covariance", "randomised"});
    options.add("tolerance", wanted_.tolerance, "the residual at which the randomised method stops").at_least(0);
    options.add("iterations", wanted_.iterations, "the most that it runs").at_least(1);
    options.add("seed", wanted_.seed, "for its start");
    add_common_options(options);
    add_verify_option(options);
    add_device_options(options);
  }

  void prepare(bsp::Job& job) override {
    const bsp::MatrixSpec x = add_input(job, input, input_);
    prefer_one_peer_if_wide(job, x.shape);
    const auto estimate = [&](const linalg::Resources& resources) {
      return estimate_pca(x.shape, wanted(), resources);
    };
    if (!plan(job, estimate, bytes_of(x))) return;
    const bsp::ElementType type = result_type(x.type);
    add_output(job, scores, {{x.shape.rows, *count_}, type}, scores_);
    if (!components_.empty()) add_output(job, components, {{*count_, x.shape.cols}, type}, components_);
    if (!variances_.empty()) add_output(job, variances, bsp::MatrixSpec::vector(*count_, type), variances_);
    if (!mean_.empty()) add_output(job, mean, bsp::MatrixSpec::vector(x.shape.cols, type), mean_);
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    linalg::OutputSink sink(peer, scores);
    linalg::Pca solver(context, peer.matrix(input), wanted(), &sink);
    solve(peer, solver);
    if (peer.index() != 0) return;
    linalg::PcaResult result = solver.result();
    const bsp::Range all_components{0, *count_};
    const bsp::Range all_columns{0, result.mean.size()};
    if (!components_.empty()) peer.write(components, {all_components, all_columns}, result.components.values);
    if (!variances_.empty()) peer.write(variances, {all_components, {0, 1}}, result.variances);
    if (!mean_.empty()) peer.write(mean, {all_columns, {0, 1}}, result.mean);
    result.components = {};
    peer.report(outcome, result);
  }

  void finish(bsp::Job& job) override {
    const linalg::PcaResult result = job.reports(outcome).values().front();
    job.add_figure("total variance", result.total_variance);
    job.add_figure("residual", result.residual);
    std::vector<double> shares = result.variances;
    for (double& share : shares) share = result.total_variance > 0 ? 100 * share / result.total_variance : 0;
    job.add_chart(
        {"Explained variance, in percent", "component", {numbered("share", shares)}, bsp::Chart::Style::bars});
    std::partial_sum(shares.begin(), shares.end(), shares.begin());
    job.add_chart({"Explained variance up to each component, in percent", "component", {numbered("share", shares)}});
    std::string method = "the eigenvectors of the covariance matrix";
    if (!result.residuals.empty()) {
      method = fmt::format("randomised, in {} iterations", result.residuals.size());
      job.add_chart({.title = "Residual",
                     .x_label = "iteration",
                     .series = {numbered("residual", result.residuals)},
                     .logarithmic = true});
    }
    if (result.resolved < *count_) {
      job.warn(
          "the components after the first {} are lost in rounding, because some columns are dependent or nearly so",
          result.resolved);
    } else if (result.residual > std::max(wanted_.tolerance, result.residuals.empty() ? 1e-6 : 0)) {
      const bool is_steep = !(result.variances.back() > 1e-10 * result.variances.front());
      job.warn("the components are approximate: their residual is {:.2e}; {}", result.residual,
               is_steep || result.residuals.empty() ? "scale the columns alike, or ask for fewer components"
                                                    : "raise --iterations, or try --method covariance");
    }
    publish(job, linalg::labelled("Method", method),
            "the scores of every row, and their variances against the components'");
    fmt::print("{} component{} {:.2f}% of the variance, with residual {:.2e}\n", *count_,
               *count_ == 1 ? " explains" : "s explain", shares.back(), result.residual);
  }

 private:
  [[nodiscard]] linalg::PcaOptions wanted() const {
    linalg::PcaOptions options = wanted_;
    options.components = *count_;
    if (method_ != "auto")
      options.method = method_ == "covariance" ? linalg::PcaMethod::covariance : linalg::PcaMethod::randomised;
    return options;
  }

  std::filesystem::path input_, scores_, components_, variances_, mean_;
  std::optional<std::size_t> count_;
  std::string method_ = "auto";
  linalg::PcaOptions wanted_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Pca>(argc, argv); }
