/// \file
/// Least squares, by a tall-skinny QR factorisation on the host.
#pragma once

#include <memory>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/solver.hpp>

namespace bsp::linalg {

/// The problem that LeastSquares solves.
struct LeastSquaresOptions {
  /// This multiple of |x|^2 is added to the |b - A x|^2 that is made least.
  double ridge = 0;
  /// If it is true, a constant term is fitted too. The ridge does not apply to it.
  bool intercept = false;
};

/// A solution, and how far it can be trusted. The rank and the conditions are those of A, after its columns are centred
/// if there is an intercept, and with the rows that a ridge adds.
struct LeastSquaresResult {
  /// A column for each right-hand side, with a row for each column of A and then one for any intercept. If the rank is
  /// not full, it is the shortest solution.
  Dense x;
  /// The number of independent columns. It is judged after each is scaled to length 1, so their units do not matter.
  std::size_t rank = 0;
  /// The singular values, largest first.
  std::vector<double> singular_values;
  /// The largest singular value over the least that counts towards the rank, after the columns are scaled.
  double scaled_condition = 1;
  /// It is false if the columns differ so much in length that the shortest solution would fit worse. `x` is then the
  /// shortest after the columns are scaled.
  bool is_shortest = true;
  /// The length of b - A x for each right-hand side, computed from the data.
  std::vector<double> residuals;
  /// The length of each right-hand side, about its mean if there is an intercept.
  std::vector<double> side_lengths;

  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(x, rank, singular_values, scaled_condition, is_shortest, residuals, side_lengths); }
};

/// Finds the X that makes the columns of B - A X shortest. One pass factorises A, and a second computes the residuals.
///
/// The last step checks that the residuals are orthogonal to the columns of A, and throws WrongResult if they are not.
class LeastSquares final : public Solver {
 public:
  /// Every member must construct it at the same point, as with a collective.
  /// `a` and `b` must have the same number of rows.
  LeastSquares(Context& context, const io::Matrix& a, const io::Matrix& b, const LeastSquaresOptions& options = {});
  ~LeastSquares() override;

  /// See Solver.
  bool step() override;
  /// See Solver.
  void save(Writer& out) const override;
  /// See Solver.
  void restore(Reader& in) override;

  /// Returns the result, which every member has after the last step.
  [[nodiscard]] const LeastSquaresResult& result() const;

 private:
  class Passes;
  std::unique_ptr<Passes> passes_;
};

/// Returns what LeastSquares would do for matrices of these shapes.
Estimate estimate_least_squares(Shape a, Shape b, const Resources& resources);

}  // namespace bsp::linalg
