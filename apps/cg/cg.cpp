// Conjugate gradients, for a user's sparse system or for a Poisson problem.
#include <cmath>

#include <bsp/linalg/cg.hpp>

#include "../common/linalg_app.hpp"
#include "poisson.hpp"

namespace cg {
namespace {

namespace linalg = bsp::linalg;

constexpr std::size_t usual_size = 256;

struct SystemOutcome {
  linalg::CgOutcome solver;
  /// The residual of the solution as the file stores it.
  double stored_residual = 0;

  auto fields() { return std::tie(solver, stored_residual); }
};

constexpr bsp::LineInput sparse_a{"entries of A"};
constexpr bsp::MatrixInput dense_a{"A"};
constexpr bsp::MatrixInput input_b{"b"};
constexpr bsp::MatrixOutput solution{"solution"};
constexpr bsp::Value<bool> a_is_sparse{"A is sparse"};
constexpr bsp::Value<bsp::ElementType> solution_type{"type of the solution"};
constexpr bsp::Value<PoissonOutcome> poisson_outcome{"Poisson outcome"};
constexpr bsp::Value<SystemOutcome> system_outcome{"system outcome"};

bsp::Shape square_for(bsp::Shape vector) {
  const std::size_t size = std::max(vector.rows, vector.cols);
  return {size, size};
}

std::vector<bsp::io::SparseEntry> read_triples(bsp::Peer& peer) {
  const bsp::io::Matrix triples = peer.matrix(dense_a);
  const bsp::Range mine = peer.split(triples.shape().rows);
  const auto places = triples.read<std::uint64_t>({mine, {0, 2}});
  const auto values = triples.read<double>({mine, {2, 3}});
  std::vector<bsp::io::SparseEntry> entries(mine.size());
  for (std::size_t row = 0; row < entries.size(); ++row)
    entries[row] = {places.row(row)[0], places.row(row)[1], values.row(row)[0]};
  return entries;
}

class ConjugateGradients : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe(
        "Solves A x = b for a sparse, symmetric, positive definite A by conjugate gradients. With no files it solves a "
        "Poisson problem on the unit square, and compares with its known solution.");
    options.add("matrix-a,a", a_, "A, as a Matrix Market coordinate file or in any dense format");
    options.add("triples", has_triples_, "each row of A's file holds a row, a column and a value, counted from 0");
    options.add("vector-b,b", b_, "b, as one column or one row in any matrix format");
    options
        .add("size", size_, fmt::format("the Poisson problem's inner points along each side (default: {})", usual_size))
        .at_least(1);
    options.add("tolerance", limits_.tolerance, "stop once the residual has shrunk by this factor").at_least(0);
    options.add("iterations", limits_.iterations, "fail if it takes more").at_least(1);
    options.add("output,o", output_, "for the solution");
    add_common_options(options, "f64");
    add_device_options(options);
  }

  void prepare(bsp::Job& job) override {
    if (a_.empty() != b_.empty()) throw bsp::InputError("-a and -b go together: give both");
    if (!a_.empty() && size_)
      throw bsp::InputError("--size is for the Poisson problem, so it cannot go with -a and -b");
    if (a_.empty() && has_triples_) throw bsp::InputError("--triples says what -a holds, so it needs -a");
    a_.empty() ? prepare_poisson(job) : prepare_system(job);
  }

  void setup(bsp::Peer& /*peer*/) override {
    if (!a_.empty()) use_no_device();
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    if (!a_.empty()) return solve_system(peer, context);
    const PoissonOutcome outcome = solve_poisson(peer, *context.device, size_.value_or(usual_size), limits_.tolerance,
                                                 limits_.iterations, solution);
    if (peer.index() == 0) peer.report(poisson_outcome, outcome);
  }

  void finish(bsp::Job& job) override {
    const std::string result = a_.empty() ? judge_poisson(job) : judge_system(job);
    job.publish();
    fmt::print("Converged after {}\n", result);
    job.log("The solution is in {}", output_.string());
  }

 private:
  void prepare_poisson(bsp::Job& job) {
    if (devices().select(job).backend == bsp::kernels::Backend::openmp)
      throw bsp::InputError("cg has kernels for cpu and cuda only");
    use_no_device();  // It has been chosen now.
    const std::size_t size = size_.value_or(usual_size);
    const auto estimate = [&](const linalg::Resources& resources) {
      linalg::Estimate found = estimate_cg(size * size, 0, resources);
      found.method = "conjugate gradients on a stencil; the time to compute is that of one iteration";
      return found;
    };
    if (plan(job, estimate, 0))
      output_ = add_output(job, solution, {{size, size}, result_type(bsp::ElementType::f64)}, output_);
  }

  void prepare_system(bsp::Job& job) {
    use_no_device();
    const bsp::Shape stored = job.outline(a_).shape;
    if (has_triples_ && stored.cols != 3)
      throw bsp::InputError(a_, fmt::format("has {} columns, and not the 3 of --triples", stored.cols));
    const bsp::Shape shape = has_triples_ ? square_for(job.outline(b_).shape) : stored;
    if (shape.rows != shape.cols)
      throw bsp::InputError(a_, fmt::format("is {} x {}, and not square", shape.rows, shape.cols));
    const std::optional<std::uint64_t> listed = has_triples_ ? std::nullopt : job.details(a_).sparse_entries;
    const bool is_sparse = listed.has_value();
    const bsp::ElementType a_type = is_sparse ? bsp::ElementType::f64 : add_input(job, dense_a, a_).type;
    if (is_sparse) list_file("A", {shape, a_type}, a_);
    const bsp::MatrixSpec b = add_input(job, input_b, b_);
    if (std::min(b.shape.rows, b.shape.cols) != 1 || b.shape.rows * b.shape.cols != shape.rows)
      throw bsp::InputError(
          b_, fmt::format("is {} x {}, and A needs a vector of {}", b.shape.rows, b.shape.cols, shape.rows));
    const std::size_t entries = listed.value_or(stored.rows * (has_triples_ ? 1 : stored.cols));
    constexpr std::size_t bytes_of_a_line = 12;
    const std::uint64_t bytes = is_sparse ? entries * bytes_of_a_line : bytes_of({stored, a_type});
    const auto estimate = [&](const linalg::Resources& resources) {
      return estimate_cg(b.shape.rows * b.shape.cols, entries, resources);
    };
    if (!plan(job, estimate, bytes)) return;
    if (is_sparse || has_triples_) warn_beyond_budget(job, estimate, "the entries of A");
    if (is_sparse) job.add_input(sparse_a, {a_});
    bsp::MatrixSpec x({shape.rows, 1}, result_type(a_type, b.type));
    x.one_dimensional = job.is_one_dimensional(b_);
    job.share(a_is_sparse, is_sparse);
    job.share(solution_type, x.type);
    output_ = add_output(job, solution, x, output_);
  }

  [[nodiscard]] linalg::SparseMatrix read_a(bsp::Peer& peer, linalg::Context& context, std::size_t size) const {
    if (has_triples_) return {context, size, read_triples(peer), a_};
    if (!peer.shared(a_is_sparse)) return {context, peer.matrix(dense_a)};
    std::vector<bsp::io::SparseEntry> entries;
    for (const bsp::TextSplit& split : peer.texts(sparse_a))  // There is one file, so there is at most one split.
      entries = bsp::io::read_sparse_entries({split.text.data(), split.text.size()}, split.bytes, split.name);
    return {context, size, std::move(entries), a_};
  }

  void solve_system(bsp::Peer& peer, linalg::Context& context) const {
    const std::span<const double> whole_b = peer.matrix(input_b).values();
    const linalg::SparseMatrix a = read_a(peer, context, whole_b.size());
    a.require_symmetric();
    const std::span b = whole_b.subspan(a.rows().begin, a.rows().size());
    if (const auto bad = std::ranges::find_if_not(b, [](double value) { return std::isfinite(value); }); bad != b.end())
      throw bsp::InputError(b_, fmt::format("row {} holds {}", a.rows().begin + (bad - b.begin()), *bad));
    linalg::ConjugateGradients solver(context, a, {b.begin(), b.end()}, limits_);
    solve(peer, solver);
    std::vector<double> x = solver.solution();
    if (peer.shared(solution_type) == bsp::ElementType::f32) {
      for (double& value : x) value = static_cast<float>(value);
    }
    const SystemOutcome outcome{solver.outcome(), solver.residual_of(x)};
    peer.write(solution, {a.rows(), {0, 1}}, std::move(x));
    if (peer.index() == 0) peer.report(system_outcome, outcome);
  }

  static void chart(bsp::Job& job, const std::vector<std::pair<double, double>>& history) {
    job.add_chart(
        {.title = "Residual", .x_label = "iteration", .series = {{"residual", history}}, .logarithmic = true});
  }

  [[noreturn]] static void give_up(double residual, int iterations) {
    throw std::runtime_error(fmt::format("the residual is still {:.2e} after {} iterations", residual, iterations));
  }

  /// This and judge_system() throw unless the solution may be published, and return the rest of the summary.
  std::string judge_poisson(bsp::Job& job) const {
    const PoissonOutcome result = job.reports(poisson_outcome).values().front();
    chart(job, result.history);
    if (!(result.residual <= limits_.tolerance)) give_up(result.residual, result.iterations);
    if (result.true_residual > limits_.tolerance)
      job.warn("rounding keeps the residual at {:.2e}, so a tolerance of {} cannot be reached", result.true_residual,
               limits_.tolerance);
    return fmt::format("{} iterations, with residual {:.2e} and largest error {:.2e}", result.iterations,
                       result.true_residual, result.error);
  }

  std::string judge_system(bsp::Job& job) const {
    using End = linalg::CgOutcome::End;
    const auto [outcome, stored_residual] = job.reports(system_outcome).values().front();
    chart(job, outcome.history);
    if (outcome.end == End::stalled) {
      throw std::runtime_error(
          fmt::format("rounding keeps the residual at {:.2e}, so a --tolerance of {} cannot be reached",
                      outcome.residual, limits_.tolerance));
    }
    if (outcome.end != End::converged) give_up(outcome.residual, outcome.iterations);
    if (!(stored_residual < std::max(0.5, 2 * outcome.residual)))
      throw std::runtime_error("the solution does not fit the type of its file");
    if (stored_residual > limits_.tolerance * 1.001)
      job.warn("rounding the solution for its file raises the residual from {:.2e} to {:.2e}", outcome.residual,
               stored_residual);
    job.add_figure("iterations", outcome.iterations);
    job.add_figure("residual", stored_residual);
    return fmt::format("{} iterations, with residual {:.2e}", outcome.iterations, stored_residual);
  }

  std::filesystem::path a_, b_, output_;
  bool has_triples_ = false;
  std::optional<std::size_t> size_;
  linalg::CgOptions limits_;
};

}  // namespace
}  // namespace cg

int main(int argc, char** argv) { return bsp::run<cg::ConjugateGradients>(argc, argv); }
