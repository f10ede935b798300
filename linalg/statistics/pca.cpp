// A first pass finds the mean, and for the covariance method all products of two columns. The randomised method then
// takes a pass for each iteration. A last pass computes the scores.
//
// Member 0 takes the small dense steps and broadcasts their results, since members on different processors could round
// them differently.
#include <fmt/format.h>

#include <bsp/linalg/pca.hpp>

#include "linalg/loops.hpp"
#include "linalg/statistics/lanczos.hpp"
#include "linalg/statistics/moments.hpp"
#include "linalg/statistics/scores.hpp"

namespace bsp::linalg {
namespace {

/// The iterations that an estimate assumes.
constexpr double usual_iterations = 15;
constexpr std::size_t most_basis_blocks = 9;

}  // namespace

struct PcaPlan {
  PcaPlan(Shape x, const PcaOptions& options, const Resources& resources)
      : block_rows(options.components + std::max<std::size_t>(10, options.components / 4)) {
    require_values(x, "the input");
    if (x.rows < 2) throw InputError("variances need at least two rows");
    if (options.components == 0 || options.components > std::min(x.rows, x.cols)) {
      throw InputError(fmt::format("a matrix of {} x {} has 1 to {} components, not {}", x.rows, x.cols,
                                   std::min(x.rows, x.cols), options.components));
    }
    const auto cols = static_cast<double>(x.cols);
    const double mine = static_cast<double>(parts_of(x.rows, resources.members));
    const double row_bytes = sizeof(double) * cols;
    // LAPACK reduces the covariance matrix at about a quarter of the speed of a product.
    const double covariance_operations = mine * cols * cols + 8 * cols * cols * cols;
    const double lanczos_operations = usual_iterations * 4 * mine * cols * static_cast<double>(block_rows);
    const double covariance_bytes = (3.5 * cols + 3 * static_cast<double>(options.components)) * row_bytes;
    // The exact method is worth twice the time, and a second or two in any case.
    const bool prefers_covariance = covariance_operations <= 2 * lanczos_operations + 5e10 &&
                                    covariance_bytes <= static_cast<double>(resources.memory);
    // A basis of two blocks needs room among the columns.
    is_randomised =
        2 * block_rows <= x.cols &&
        (options.method == PcaMethod::automatic ? !prefers_covariance : options.method == PcaMethod::randomised);
    operations = (is_randomised ? lanczos_operations : covariance_operations) +
                 2 * mine * cols * static_cast<double>(options.components);
    bytes = covariance_bytes;
    if (is_randomised) {
      // Beside the basis and its images, a restart holds a third of each again, and a pass holds four blocks.
      const auto bytes_for = [&](std::size_t rows) {
        return (2.7 * static_cast<double>(rows) + 6 * static_cast<double>(block_rows)) * row_bytes;
      };
      basis_rows = std::min(most_basis_blocks, x.cols / block_rows) * block_rows;
      while (basis_rows > 2 * block_rows && bytes_for(basis_rows) > 0.75 * static_cast<double>(resources.memory))
        basis_rows -= block_rows;
      bytes = bytes_for(basis_rows);
    }
    require_memory(bytes, resources.memory, is_randomised ? "the components" : "the covariance matrix");
  }

  /// The vectors that an iteration multiplies. Those beyond the components speed up the last of them.
  std::size_t block_rows;
  std::size_t basis_rows = 0;
  bool is_randomised = false;
  double operations = 0;
  double bytes = 0;
};

namespace {

/// Makes the entry of the largest magnitude in each component positive, and keeps `count` of the pairs.
void store_pairs(const kernels::Eigenpairs& pairs, std::size_t count, PcaResult& result) {
  result.components = Dense(count, pairs.vectors.cols);
  result.variances.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    const std::span vector = pairs.vectors.row(index);
    const double largest = *std::ranges::max_element(vector, {}, [](double value) { return std::abs(value); });
    std::ranges::transform(vector, result.components.row(index).begin(),
                           [&](double value) { return largest < 0 ? 0 - value : value; });
    result.variances[index] = std::max(0.0, pairs.values[index]);
  }
}

}  // namespace

class Pca::Phases {
 public:
  Phases(Context& context, const io::Matrix& x, const PcaOptions& options, BlockSink* sink)
      : context_(context),
        x_(x),
        options_(options),
        sink_(sink),
        plan_(x.shape(), options, resources_of(context)),
        steps_(context, x.shape()),
        moments_(context, x, true) {
    moments_.begin({0, plan_.is_randomised ? 0 : x.shape().cols});
  }

  bool step() {
    const bool goes_on = take_step();
    show_progress();
    return goes_on;
  }

  void save(Writer& out) const {
    moments_.save(out);
    out.write(state_);
  }

  void restore(Reader& in) {
    moments_.restore(in);
    in.read(state_);
  }

  [[nodiscard]] const PcaResult& result() const { return state_.result; }

 private:
  enum class Phase : std::uint8_t { moments, iterations, scores };

  struct State {
    Phase phase = Phase::moments;
    /// The steps that the present pass has taken, unless it is the first.
    std::size_t steps = 0;
    PcaResult result;
    Lanczos lanczos;
    /// The vectors that this iteration multiplies by the covariance matrix.
    Dense block;
    /// What the present pass has added up: the product of the block, or the sums of the scores.
    Dense sums;

    auto fields() { return std::tie(phase, steps, result, lanczos, block, sums); }
  };

  [[nodiscard]] bool leads() const { return context_.group.index() == 0; }
  [[nodiscard]] double degrees_of_freedom() const { return static_cast<double>(x_.shape().rows - 1); }

  [[nodiscard]] std::vector<double> deviations() const { return moments_.deviations(degrees_of_freedom()); }

  /// Returns how far each variance may lie from that of its scores. The residual bounds what the method has left, and
  /// the rest is the rounding of the sums.
  [[nodiscard]] std::vector<double> variance_errors() const {
    const PcaResult& result = state_.result;
    const std::vector<double> columns = deviations();
    const double largest = result.variances.front();
    const double of_vectors = moments_.rounding() * std::min(largest, 1e4 * std::pow(least_above_zero(columns), 2));
    std::vector<double> errors(options_.components);
    for (std::size_t index = 0; index < errors.size(); ++index) {
      const double reach = reach_of(result.components.row(index), columns);
      // Until an iteration has converged, its variances may be off by the rounding of the largest.
      const double unresolved = std::min(16 * result.residual * std::max(reach * reach, result.variances[index]),
                                         4 * moments_.rounding() * largest);
      errors[index] = 4 * moments_.rounding() * reach * reach + unresolved + of_vectors + 1e-300;
    }
    return errors;
  }

  bool take_step() {
    if (state_.phase == Phase::moments) {
      if (!moments_.step()) use_moments();
      return true;
    }
    const Range rows = steps_.rows(state_.steps);
    const bool ends_pass = ++state_.steps == steps_.count();
    if (state_.phase == Phase::iterations) {
      multiply_by_covariance(rows);
      if (ends_pass) end_iteration();
      return true;
    }
    if (!scores_) scores_.emplace(context_, x_, state_.result, sink_);
    if (sink_ != nullptr || context_.verify != Verify::off) scores_->project(rows, state_.sums);
    if (ends_pass) scores_->check_components(state_.sums, variance_errors());
    return !ends_pass;
  }

  void use_moments() {
    PcaResult& result = state_.result;
    result.mean = moments_.mean();
    for (std::size_t col = 0; col < result.mean.size(); ++col)
      result.total_variance += moments_.squares(col) / degrees_of_freedom();
    if (plan_.is_randomised)
      return begin_iteration(leads() ? Lanczos::first_block(plan_.block_rows, x_.shape().cols, options_.seed)
                                     : Dense{});
    if (const Dense covariance = moments_.take_products(degrees_of_freedom()); leads()) {
      const kernels::Eigenpairs pairs = kernels::largest_eigenpairs(covariance, options_.components);
      result.residual = eigen_residual(pairs, multiplied(*context_.device, pairs.vectors, covariance),
                                       options_.components, deviations());
      store_pairs(pairs, options_.components, result);
    }
    begin_scores();
  }

  void begin_iteration(const Dense& leaders_block) {
    state_.phase = Phase::iterations;
    state_.steps = 0;
    state_.block = context_.group.broadcast(0, leaders_block);
    state_.sums = Dense(state_.block.rows, state_.block.cols);
  }

  void multiply_by_covariance(Range rows) {
    for_each_run(rows, product_block_rows(context_, x_.shape().cols), [&](Range some) {
      load_shifted(x_, some, state_.result.mean, context_.threads, centred_);
      const Dense scores = multiplied(*context_.device, centred_, state_.block, true);
      context_.device->gemm({.a = scores.ref().transposed(),
                             .b = centred_.ref(),
                             .c = state_.sums.ref(),
                             .alpha = 1 / degrees_of_freedom(),
                             .beta = 1});
    });
  }

  void end_iteration() {
    PcaResult& result = state_.result;
    context_.group.all_reduce(std::span(state_.sums.values), Sum{});
    kernels::Eigenpairs pairs;
    if (leads()) {
      // The rows were centred on the mean as a double. What that lacks of the true mean has added to the products.
      const std::vector<double> remainder = moments_.mean_remainder();
      const double weight = static_cast<double>(x_.shape().rows) / degrees_of_freedom();
      for (std::size_t row = 0; row < state_.sums.rows; ++row)
        add_multiple(remainder, state_.sums.row(row), -weight * dot_product(state_.block.row(row), remainder));
      pairs = state_.lanczos.add(*context_.device, state_.block, state_.sums, plan_.basis_rows);
      result.residual = eigen_residual(pairs, state_.sums, options_.components, deviations());
    }
    result.residuals.push_back(result.residual = context_.group.broadcast(0, result.residual));
    if (result.residual > options_.tolerance && std::ssize(result.residuals) < options_.iterations)
      return begin_iteration(leads() ? next_block(std::move(pairs)) : Dense{});
    if (leads()) store_pairs(pairs, options_.components, result);
    begin_scores();
  }

  /// Products with a random block carry the rounding of the largest variance. If that hides the least, the basis starts
  /// afresh a few times from the best vectors, in which the large directions stand apart.
  Dense next_block(kernels::Eigenpairs pairs) {
    constexpr std::size_t last_fresh_start = 6;
    const std::size_t iteration = state_.result.residuals.size();
    const bool is_steep = !(pairs.values[options_.components - 1] > 1e-6 * pairs.values.front());
    if (!is_steep || iteration % 2 != 0 || iteration > last_fresh_start)
      return state_.lanczos.next_block(*context_.device, pairs, std::move(state_.sums));
    state_.lanczos = {};
    return std::move(pairs.vectors);
  }

  /// The rounding in a column's products would drown a far smaller variance, unless an earlier component has taken that
  /// column away. Each can take only one.
  [[nodiscard]] std::size_t count_resolved() const {
    const std::vector<double> columns = deviations();
    const std::vector<double>& variances = state_.result.variances;
    for (std::size_t index = 0; index < variances.size(); ++index) {
      const auto drowns = [&](double deviation) { return 1e-13 * deviation * deviation > variances[index]; };
      if (std::cmp_greater(std::ranges::count_if(columns, drowns), index)) return index;
    }
    return variances.size();
  }

  void begin_scores() {
    state_.result.resolved = count_resolved();
    centred_ = {};
    state_ = {.phase = Phase::scores,
              .result = context_.group.broadcast(0, state_.result),
              .sums = Dense(2, options_.components)};
  }

  /// The first pass takes up the start of the bar, and the scores its end. The iterations between them advance as the
  /// logarithm of the residual falls.
  void show_progress() const {
    const double first = plan_.is_randomised ? 0.05 : 0.7;
    const double last = plan_.is_randomised ? 0.95 : 0.7;
    double done = first * moments_.fraction_done();
    if (state_.phase == Phase::scores) {
      done = last + (1 - last) * static_cast<double>(state_.steps) / static_cast<double>(steps_.count());
    } else if (const std::vector<double>& residuals = state_.result.residuals; !residuals.empty()) {
      const double by_residual =
          std::log(std::min(1.0, std::ranges::min(residuals))) / std::log(std::min(0.5, options_.tolerance));
      done += (last - first) *
              std::min(1.0, std::max(static_cast<double>(residuals.size()) / options_.iterations, by_residual));
    }
    context_.progress(static_cast<std::uint64_t>(1000 * done), 1000);
  }

  Context& context_;
  io::Matrix x_;
  PcaOptions options_;
  BlockSink* sink_;
  PcaPlan plan_;
  PassSteps steps_;
  Moments moments_;
  State state_;
  Dense centred_;
  std::optional<ScorePass> scores_;
};

Pca::Pca(Context& context, const io::Matrix& x, const PcaOptions& options, BlockSink* scores)
    : phases_(std::make_unique<Phases>(context, x, options, scores)) {}

Pca::~Pca() = default;
bool Pca::step() { return phases_->step(); }
void Pca::save(Writer& out) const { phases_->save(out); }
void Pca::restore(Reader& in) { phases_->restore(in); }
const PcaResult& Pca::result() const { return phases_->result(); }

Estimate estimate_pca(Shape x, const PcaOptions& options, const Resources& resources) {
  const PcaPlan plan(x, options, resources);
  return {plan.is_randomised ? fmt::format("randomised block Lanczos on {} vectors, if it takes {:g} iterations",
                                           plan.block_rows, usual_iterations)
                             : "the eigenvectors of the covariance matrix",
          plan.is_randomised ? usual_iterations + 2 : 2, plan.operations, static_cast<std::uint64_t>(plan.bytes)};
}

}  // namespace bsp::linalg
