#pragma once

#include <bsp/linalg/solver.hpp>
#include <bsp/linalg/sparse.hpp>

namespace bsp::linalg {

/// When ConjugateGradients stops.
struct CgOptions {
  /// It has converged once |b - A x| / |b|, computed from x, is at most this.
  double tolerance = 1e-10;
  /// It gives up after this many iterations.
  int iterations = 100'000;
};

/// How ConjugateGradients has fared.
struct CgOutcome {
  /// Why the iterations have ended. They have `stalled` if rounding keeps the residual above the tolerance.
  enum class End : std::uint8_t { not_yet, converged, out_of_iterations, stalled };

  /// Why the iterations have ended.
  End end = End::not_yet;
  /// The number of iterations so far.
  int iterations = 0;
  /// |b - A x| / |b|. Once the iterations have ended, it is computed from x and not carried by the recurrence.
  double residual = 1;
  /// Some iterations and their residuals, evenly spaced and at most a thousand.
  std::vector<std::pair<double, double>> history;

  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(end, iterations, residual, history); }
};

/// Solves A x = b for a symmetric positive definite A, by conjugate gradients with Jacobi's preconditioner, on the
/// host. Each step is one iteration, and throws InputError if it finds that A is not positive definite.
///
/// It never takes the recurrence's word for convergence. If the true residual is larger, it starts again from that.
class ConjugateGradients final : public Solver {
 public:
  /// A collective. `b` is this member's part, and must be finite. `a` must outlive this object, and is taken to be
  /// symmetric. Throws InputError if its diagonal is not positive.
  ConjugateGradients(Context& context, const SparseMatrix& a, std::vector<double> b, const CgOptions& options = {});

  /// See Solver.
  bool step() override;
  /// See Solver.
  void save(Writer& out) const override;
  /// See Solver.
  void restore(Reader& in) override;

  /// Returns how the iterations have fared. Look at its `end` before you use the solution.
  [[nodiscard]] const CgOutcome& outcome() const { return outcome_; }
  /// Returns this member's part of x.
  [[nodiscard]] std::vector<double> solution() const;
  /// A collective that returns |b - A x| / |b| for any x, such as the solution after it has been rounded to floats.
  [[nodiscard]] double residual_of(std::vector<double> x);

 private:
  void iterate();
  void start_from_true_residual();
  void require_finite(double sum) const;
  void record();

  Context* context_;
  const SparseMatrix* a_;
  CgOptions options_;
  /// The vectors are all multiplied by 2 to this power, so that their squares neither overflow nor underflow.
  int exponent_ = 0;
  std::vector<double> b_;
  double b_length_ = 0;
  std::vector<double> inverse_diagonal_;
  std::vector<double> product_;

  std::vector<double> x_;
  std::vector<double> r_;
  std::vector<double> direction_;
  /// r times the preconditioned r.
  double energy_ = 0;
  double last_true_residual_ = 1;
  CgOutcome outcome_;
};

/// Returns what one iteration would do for a matrix of `size` rows with that many `entries`.
Estimate estimate_cg(std::size_t size, std::size_t entries, const Resources& resources);

}  // namespace bsp::linalg
