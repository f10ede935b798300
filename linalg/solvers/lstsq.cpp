// Each thread of each member folds its rows into a triangular factor of its own, a few hundred at a time. The factors
// are then merged in a tree, and member 0 solves the small problem that is left.
//
// With an intercept, A and B are shifted by the middle of a sample and a column of ones comes first. That changes only
// the constant term, and keeps the digits of data that lies far from zero.
#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>
#include <bsp/linalg/lstsq.hpp>

#include "linalg/loops.hpp"
#include "linalg/rows.hpp"
#include "linalg/solvers/triangle.hpp"

namespace bsp::linalg {
namespace {

/// Each block rounds the whole factor again, so the rows are not shared out in smaller units than this.
constexpr std::size_t least_qr_rows = 248;

/// LAPACK is fastest on a block that stays in the second-level cache.
std::size_t qr_block_rows(std::size_t width) { return std::max(least_qr_rows, (std::size_t{1} << 14) / width); }

}  // namespace

struct QrPlan {
  QrPlan(Shape a, Shape b, const Resources& resources) {
    require_values(a, "A");
    require_values(b, "B");
    if (a.rows != b.rows) {
      throw InputError(fmt::format("A has {} rows and B has {}{}", a.rows, b.rows,
                                   b.cols == a.rows ? "; each right-hand side must be a column" : ""));
    }
    const auto width = static_cast<double>(a.cols + b.cols + 1);
    const double factor_bytes = sizeof(double) * width * static_cast<double>(a.cols + 1);
    const double lane_bytes =
        factor_bytes + 2 * sizeof(double) * width * static_cast<double>(qr_block_rows(a.cols + b.cols));
    // A singular value decomposition with its workspace takes about this many copies of the factor.
    const double solving_bytes = 10 * factor_bytes;
    require_memory(std::max(lane_bytes, solving_bytes), resources.memory,
                   "the triangular factor and its decomposition");
    lanes = static_cast<int>(
        std::clamp<double>(static_cast<double>(resources.memory) / 2 / lane_bytes, 1, resources.threads));
    bytes = std::max(lanes * lane_bytes, solving_bytes);
  }

  /// The threads that there is memory for.
  int lanes = 1;
  double bytes = 0;
};

namespace {

/// Keeps OpenBLAS to one thread in each call, while several threads of ours call it.
class SerialLapack {
 public:
  explicit SerialLapack(int threads) : threads_(threads) { kernels::set_lapack_threads(1); }
  SerialLapack(const SerialLapack&) = delete;
  SerialLapack& operator=(const SerialLapack&) = delete;
  ~SerialLapack() { kernels::set_lapack_threads(threads_); }

 private:
  int threads_;
};

}  // namespace

class LeastSquares::Passes {
 public:
  Passes(Context& context, const io::Matrix& a, const io::Matrix& b, const LeastSquaresOptions& options)
      : context_(context),
        a_(a),
        b_(b),
        options_(options),
        plan_(a.shape(), b.shape(), resources_of(context)),
        steps_(context, {a.shape().rows, a.shape().cols + b.shape().cols}, least_qr_rows),
        first_(options.intercept ? 1 : 0),
        unknowns_(first_ + a.shape().cols),
        sides_(b.shape().cols),
        a_shift_(options.intercept ? ColumnSample(context, a).middles : std::vector<double>(a.shape().cols)),
        b_shift_(options.intercept ? ColumnSample(context, b).middles : std::vector<double>(sides_)) {
    if (std::isnan(options.ridge) || options.ridge < 0 || options.ridge > 1e292)
      throw InputError("the ridge must be from 0 to 1e292");
    prefetch_rows(a, steps_.all_rows());
    prefetch_rows(b, steps_.all_rows());
    state_.sums.assign(plan_.lanes, Dense(unknowns_ + sides_, unknowns_));
  }

  bool step() {
    const bool factorises = state_.steps < steps_.count();
    {
      const SerialLapack serial(context_.threads);
      run_on_threads(static_cast<int>(state_.sums.size()), [&](int lane) {
        const Range mine = steps_.rows(state_.steps % steps_.count(), state_.sums.size(), lane);
        factorises ? factorise(mine, state_.sums[lane]) : add_residuals(mine, state_.sums[lane]);
      });
    }
    // The first pass takes about five times as long as the second.
    ++state_.steps;
    context_.progress(4 * std::min(state_.steps, steps_.count()) + state_.steps, 6 * steps_.count());
    if (state_.steps == steps_.count()) solve();
    if (state_.steps < 2 * steps_.count()) return true;
    conclude();
    return false;
  }

  void save(Writer& out) const { out.write(state_); }
  void restore(Reader& in) { in.read(state_); }
  [[nodiscard]] const LeastSquaresResult& result() const { return result_; }

 private:
  /// The sums of the second pass have a row for each right-hand side. The products of its residual with the columns
  /// come first, and then these.
  enum Extra : std::uint8_t { residual_squares, side_sum, side_squares, extras };

  struct State {
    std::size_t steps = 0;
    /// For each thread, its factor in the first pass and its sums in the second.
    std::vector<Dense> sums;
    TriangleSolution solution;
    std::vector<double> column_lengths;

    auto fields() { return std::tie(steps, sums, solution, column_lengths); }
  };

  void factorise(Range rows, Dense& factor) const {
    Dense block;
    for_each_run(rows, qr_block_rows(factor.rows), [&](Range some) {
      if (block.cols != some.size()) block = Dense(factor.rows, some.size());
      std::ranges::fill(block.row(0), 1);
      load_columns(a_, some, a_shift_, block, first_);
      load_columns(b_, some, b_shift_, block, unknowns_);
      kernels::extend_qr(factor, block);
    });
  }

  /// Puts the columns of some rows, less their shifts, into the rows of `block` from `first` on.
  static void load_columns(const io::Matrix& matrix, Range rows, const std::vector<double>& shift, Dense& block,
                           std::size_t first) {
    require_usable(matrix, rows);
    convert(rows_of(matrix, rows).values.transposed(), block.ref().part(first, 0, shift.size(), rows.size()));
    for (std::size_t col = 0; col < shift.size(); ++col) {
      if (const double middle = shift[col]; middle != 0) {
        for (double& value : block.row(first + col)) value -= middle;
      }
    }
  }

  /// Returns the factor of all rows at member 0.
  Dense merge_factors() {
    Dense factor = std::move(state_.sums.front());
    for (std::size_t lane = 1; lane < state_.sums.size(); ++lane) kernels::extend_qr(factor, state_.sums[lane]);
    state_.sums.clear();
    const int index = context_.group.index();
    for (int distance = 1; distance < context_.group.count(); distance *= 2) {
      std::vector<Dense> sent(context_.group.count());
      if (index % (2 * distance) == distance) sent[index - distance] = std::exchange(factor, {});
      for (Dense& received : context_.group.all_to_all(std::move(sent))) {
        if (received.rows != 0) kernels::extend_qr(factor, received);
      }
    }
    return factor;
  }

  void solve() {
    if (const Dense factor = merge_factors(); context_.group.index() == 0) {
      state_.solution = solve_triangle(factor, a_.shape().rows, options_);
      if (!std::isfinite(length_of(state_.solution.unknowns.values)))
        throw InputError("the solution is too large for doubles; scale A up, or B down");
      for (std::size_t col = 0; col < unknowns_; ++col) state_.column_lengths.push_back(length_of(factor.row(col)));
    }
    state_.solution = context_.group.broadcast(0, state_.solution);
    state_.column_lengths = context_.group.broadcast(0, state_.column_lengths);
    state_.sums.assign(plan_.lanes, Dense(sides_, unknowns_ + extras));
  }

  void add_residuals(Range rows, Dense& sums) const {
    Dense a;
    Dense b;
    for_each_run(rows, (std::size_t{1} << 14) / (unknowns_ + sides_), [&](Range some) {
      load_shifted(a_, some, a_shift_, 1, a);
      load_shifted(b_, some, b_shift_, 1, b);
      Dense block_sums(sums.rows, sums.cols);
      for (std::size_t side = 0; side < sides_; ++side) {
        const std::span x = state_.solution.unknowns.row(side);
        const std::span totals = block_sums.row(side);
        for (std::size_t row = 0; row < some.size(); ++row) {
          const double residual =
              b(row, side) - dot_product(a.row(row), x.subspan(first_)) - (options_.intercept ? x[0] : 0);
          add_multiple(a.row(row), totals.subspan(first_), residual);
          if (options_.intercept) totals[0] += residual;
          totals[unknowns_ + residual_squares] += residual * residual;
          totals[unknowns_ + side_sum] += b(row, side);
          totals[unknowns_ + side_squares] += b(row, side) * b(row, side);
        }
      }
      add_multiple(block_sums.values, sums.values, 1);
    });
  }

  void conclude() {
    Dense& sums = state_.sums.front();
    for (std::size_t lane = 1; lane < state_.sums.size(); ++lane)
      add_multiple(state_.sums[lane].values, sums.values, 1);
    context_.group.all_reduce(std::span(sums.values), Sum{});
    const TriangleSolution& solution = state_.solution;
    result_ = {Dense(unknowns_, sides_), solution.rank, solution.singular_values, solution.scaled_condition,
               solution.is_shortest};
    for (std::size_t side = 0; side < sides_; ++side) {
      if (context_.verify != Verify::off) check(side, sums.row(side));
      const std::span x = solution.unknowns.row(side).subspan(first_);
      for (std::size_t col = 0; col < x.size(); ++col) result_.x(col, side) = x[col];
      if (options_.intercept)
        result_.x(x.size(), side) = solution.unknowns(side, 0) + (b_shift_[side] - dot_product(x, a_shift_));
      const double sum = options_.intercept ? sums(side, unknowns_ + side_sum) : 0;
      const double squares = sums(side, unknowns_ + side_squares) - sum / static_cast<double>(a_.shape().rows) * sum;
      result_.residuals.push_back(std::sqrt(sums(side, unknowns_ + residual_squares)));
      result_.side_lengths.push_back(std::sqrt(std::max(0.0, squares)));
    }
  }

  /// At the solution, A'(b - A x) is the ridge times x. Householder's method solves exactly a problem whose columns are
  /// off by a few roundings each, so for column a that holds to some roundings of |a| (|b| + the sum of all |a| |x|).
  void check(std::size_t side, std::span<const double> sums) const {
    const TriangleSolution& solution = state_.solution;
    const std::span x = solution.unknowns.row(side);
    const auto ridge_of = [&](std::size_t col) { return col < first_ ? 0 : options_.ridge; };
    const auto length = [&](std::size_t col) {
      return std::hypot(state_.column_lengths[col], std::sqrt(ridge_of(col)));
    };
    // Squares that underflow are missing from the sum of those of b.
    double magnitude = std::sqrt(sums[unknowns_ + side_squares]) + 1e-150;
    for (std::size_t col = 0; col < unknowns_; ++col) magnitude += length(col) * std::abs(x[col]);
    const double rounding = 64 * solution.cutoff * std::sqrt(static_cast<double>(unknowns_));
    for (std::size_t col = 0; col < unknowns_; ++col) {
      const double gradient = sums[col] - ridge_of(col) * x[col];
      if (std::abs(gradient) <= length(col) * (rounding * magnitude + 2 * solution.fit_slacks[side]) + 1e-300) continue;
      throw WrongResult(fmt::format("the solution for column {} of B is wrong: its residual is not orthogonal to {}",
                                    side, col < first_ ? "the constant" : fmt::format("column {} of A", col - first_)));
    }
  }

  Context& context_;
  io::Matrix a_;
  io::Matrix b_;
  LeastSquaresOptions options_;
  QrPlan plan_;
  PassSteps steps_;
  /// The place of A's first column among the unknowns.
  std::size_t first_;
  std::size_t unknowns_;
  std::size_t sides_;
  std::vector<double> a_shift_;
  std::vector<double> b_shift_;
  State state_;
  LeastSquaresResult result_;
};

LeastSquares::LeastSquares(Context& context, const io::Matrix& a, const io::Matrix& b,
                           const LeastSquaresOptions& options)
    : passes_(std::make_unique<Passes>(context, a, b, options)) {}

LeastSquares::~LeastSquares() = default;
bool LeastSquares::step() { return passes_->step(); }
void LeastSquares::save(Writer& out) const { passes_->save(out); }
void LeastSquares::restore(Reader& in) { passes_->restore(in); }
const LeastSquaresResult& LeastSquares::result() const { return passes_->result(); }

Estimate estimate_least_squares(Shape a, Shape b, const Resources& resources) {
  const QrPlan plan(a, b, resources);
  // Householder's method runs at about half the speed of a product.
  const auto entries = static_cast<double>(parts_of(a.rows, resources.members) * a.cols);
  return {"a tall-skinny QR factorisation, in which the peers divide the rows", 2,
          4 * entries * static_cast<double>(a.cols + 4 * b.cols), static_cast<std::uint64_t>(plan.bytes)};
}

}  // namespace bsp::linalg
