// Lloyd's k-means, from one start or from the best of several.
#include <bsp/core/convert.hpp>
#include <bsp/linalg/kmeans.hpp>

#include "../common/linalg_app.hpp"

namespace {

namespace linalg = bsp::linalg;

/// One point of the report's chart.
struct Iteration {
  int run = 0;
  int number = 0;
  double inertia = 0;
};

struct Summary {
  linalg::KMeansOutcome outcome;
  std::size_t empty_clusters = 0;
  std::size_t repeated_centres = 0;
};

/// What a job with several starts keeps beside the solver's own state.
struct Runs {
  int finished = 0;
  std::vector<double> best_centres;
  linalg::KMeansOutcome best;

  auto fields() { return std::tie(finished, best_centres, best); }
};

constexpr bsp::MatrixInput points{"points"};
constexpr bsp::MatrixInput start{"start"};
constexpr bsp::MatrixOutput centres{"centres"};
constexpr bsp::MatrixOutput labels{"labels"};
constexpr bsp::Value<std::vector<double>> first_centres{"first centres"};
constexpr bsp::Value<Iteration> history{"history"};
constexpr bsp::Value<Summary> summary{"summary"};

class KMeans : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe("Clusters the rows of a matrix with Lloyd's iterations, until no point changes its cluster.");
    options.add("input,i", input_, "the points, one in each row").key("bsp.input.dir").required();
    options.add("clusters,k", clusters_, "start from N rows of the input").at_least(1);
    options.add("start", start_, "start from the centres in this matrix");
    options.add("init", init_, "how those N rows are chosen (default: spaced, or kmeans++ with --seed or --restarts)")
        .choices({"spaced", "kmeans++"});
    options.add("seed", seed_, "for kmeans++ (default: 0)");
    options.add("restarts", restarts_, "run from N starts, and keep the result with the least inertia").at_least(1);
    options.add("iterations", iterations_, "the most to run from each start").at_least(1);
    options.add("tolerance", tolerance_, "also stop once the centres move by this share of the mean variance, or less")
        .at_least(0);
    options.add("metric", metric_, "with cosine only the directions count, and the centres have length 1")
        .choices({"l2", "cosine"});
    options.add("output,o", output_, "for the centres, one in each row");
    options.add("labels", labels_,
                "for each point's cluster: a column of doubles with --dtype f64, and otherwise integers");
    options.add("integer-labels", has_integer_labels_, "write integers with --dtype f64 too");
    add_common_options(options, "f64");
    add_verify_option(options);
    add_device_options(options);
  }

  void prepare(bsp::Job& job) override {
    check_flags();
    const bsp::MatrixSpec data = add_input(job, points, input_);
    const bsp::Shape shape = clusters_ ? bsp::Shape{*clusters_, data.shape.cols} : add_input(job, start, start_).shape;
    if (shape.cols != data.shape.cols)
      throw bsp::InputError(start_, fmt::format("has {} columns, and the points have {}", shape.cols, data.shape.cols));
    if (clusters_ > data.shape.rows)
      throw bsp::InputError(input_, fmt::format("has {} rows, too few for {} clusters", data.shape.rows, *clusters_));
    const auto estimate = [&](const linalg::Resources& resources) {
      return estimate_kmeans(data.shape, shape.rows, static_cast<double>(iterations_) * restarts_, resources);
    };
    if (!plan(job, estimate, bytes_of(data))) return;
    warn_beyond_budget(job, estimate, "the centres");
    job.share(first_centres, is_seeded() ? std::vector<double>() : given_start(job).values);
    output_ = add_output(job, centres, {shape, result_type(data.type)}, output_);
    if (labels_.empty()) return;
    add_output(job, labels,
               dtype() == "f64" && !has_integer_labels_
                   ? bsp::MatrixSpec({data.shape.rows, 1}, bsp::ElementType::f64)
                   : bsp::MatrixSpec::vector(data.shape.rows, bsp::ElementType::i64),
               labels_);
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    linalg::KMeans solver(context, peer.matrix(points), {}, {metric(), tolerance_});
    if (!is_seeded()) solver.restart(as_centres(peer, peer.shared(first_centres)));
    restarts_ == 1 ? run_once(peer, context, solver) : run_several(peer, context, solver);
    linalg::OutputSink sink(peer, labels);
    const std::vector<std::int64_t> sizes = solver.finish(labels_.empty() ? nullptr : &sink);
    peer.counter("search.pairs") += static_cast<std::int64_t>(solver.searcher().statistics().pairs);
    peer.counter("search.computed") += static_cast<std::int64_t>(solver.searcher().statistics().computed);
    if (peer.index() != 0) return;
    const linalg::Dense found = solver.centres();
    peer.write(centres, {{0, found.rows}, {0, found.cols}}, found.values);
    peer.report(summary, {solver.state().outcome, static_cast<std::size_t>(std::ranges::count(sizes, 0)),
                          linalg::count_repeated_rows(found)});
  }

  void finish(bsp::Job& job) override {
    bsp::Chart chart{"Inertia", "iteration", {}};
    for (const auto [run, number, inertia] : job.reports(history).values()) {
      while (std::ssize(chart.series) <= run)
        chart.series.push_back({fmt::format("start {}", chart.series.size() + 1), {}});
      chart.series[run].points.emplace_back(number, inertia);
    }
    job.add_chart(std::move(chart));
    const auto [outcome, empty, repeated] = job.reports(summary).values().front();
    job.add_figure("inertia", outcome.inertia);
    job.add_figure("iterations", outcome.iterations);
    job.add_figure("converged", outcome.converged ? 1 : 0);
    if (empty != 0) job.warn("{} cluster{} no points", empty, empty == 1 ? " has" : "s have");
    if (repeated != 0) job.warn("{} centre{} with another", repeated, repeated == 1 ? " coincides" : "s coincide");
    job.publish();
    fmt::print("{} after {} iterations, with inertia {}\n", outcome.converged ? "Converged" : "Stopped",
               outcome.iterations, outcome.inertia);
    job.log("The centres are in {}", output_.string());
  }

 private:
  /// A job may carry on from its own last centres.
  [[nodiscard]] bool may_replace_inputs() const override { return true; }
  [[nodiscard]] linalg::Metric metric() const { return metric_ == "l2" ? linalg::Metric::l2 : linalg::Metric::cosine; }
  [[nodiscard]] bool is_seeded() const { return init_ == "kmeans++" || seed_ || restarts_ > 1; }

  void check_flags() const {
    if (clusters_.has_value() == !start_.empty()) throw bsp::InputError("give one of --clusters and --start");
    if (!start_.empty() && (is_seeded() || !init_.empty()))
      throw bsp::InputError("--start gives the centres, so it cannot go with --init, --seed or --restarts");
    if (init_ == "spaced" && is_seeded())
      throw bsp::InputError("--init spaced always gives the same start, so it cannot go with --seed or --restarts");
  }

  linalg::Dense given_start(const bsp::Job& job) const {
    if (clusters_) {
      linalg::Dense rows = linalg::spaced_rows(matrix(points), *clusters_, metric());
      if (const std::size_t repeated = linalg::count_repeated_rows(rows)) {
        job.warn("{} has only {} distinct points for {} clusters, so some centres repeat", input_.string(),
                 rows.rows - repeated, rows.rows);
      }
      return rows;
    }
    const bsp::Shape shape = matrix(start).shape();
    linalg::Dense rows(shape.rows, shape.cols);
    convert(matrix(start).entries({{0, shape.rows}, {0, shape.cols}}), rows.ref());
    try {
      bsp::kernels::require_searchable({rows.ref()}, metric(), false);
    } catch (const bsp::kernels::UnusableRow& error) {
      throw bsp::InputError(start_, error.what());
    }
    return rows;
  }

  static linalg::Dense as_centres(bsp::Peer& peer, std::vector<double> values) {
    const std::size_t width = peer.matrix(points).shape().cols;
    linalg::Dense rows(values.size() / width, width);
    rows.values = std::move(values);
    return rows;
  }

  /// Takes one iteration of a run, and returns false if it was the last. The first centres are drawn here, inside the
  /// loop, so that a restart of the job does not draw them again.
  bool iterate(bsp::Peer& peer, linalg::Context& context, linalg::KMeans& solver, int run) const {
    if (solver.state().centres.empty())
      solver.restart(seeded_rows(context, peer.matrix(points), *clusters_, metric(), seed_.value_or(0) + run));
    const bool goes_on = solver.step();
    const linalg::KMeansOutcome& outcome = solver.state().outcome;
    if (peer.index() == 0) peer.report(history, {run, outcome.iterations, outcome.inertia});
    const auto limit = static_cast<std::uint64_t>(iterations_);
    peer.progress(run * limit + outcome.iterations, restarts_ * limit);
    return goes_on && outcome.iterations < iterations_;
  }

  void run_once(bsp::Peer& peer, linalg::Context& context, linalg::KMeans& solver) const {
    auto& [means, assigned, outcome] = solver.state();
    for ([[maybe_unused]] const int round : peer.rounds(iterations_, means, assigned, outcome)) {
      if (!iterate(peer, context, solver, 0)) break;
    }
  }

  /// Leaves the solver with the best centres.
  void run_several(bsp::Peer& peer, linalg::Context& context, linalg::KMeans& solver) const {
    auto& [means, assigned, outcome] = solver.state();
    Runs runs;
    for ([[maybe_unused]] const int round : peer.rounds(INT_MAX, means, assigned, outcome, runs)) {
      if (iterate(peer, context, solver, runs.finished)) continue;
      solver.finish();
      if (runs.finished == 0 || outcome.inertia < runs.best.inertia)
        std::tie(runs.best_centres, runs.best) = std::tie(means, outcome);
      solver.restart({});
      if (++runs.finished == restarts_) break;
    }
    means = runs.best_centres;
    outcome = runs.best;
  }

  std::filesystem::path input_, start_, output_, labels_;
  std::optional<std::size_t> clusters_;
  std::string init_;
  std::optional<std::uint64_t> seed_;
  bool has_integer_labels_ = false;
  int restarts_ = 1;
  int iterations_ = 300;
  double tolerance_ = 0;
  std::string metric_ = "l2";
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<KMeans>(argc, argv); }
