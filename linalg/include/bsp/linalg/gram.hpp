/// \file
/// The products of a tall matrix's columns with one another.
#pragma once

#include <memory>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/sink.hpp>
#include <bsp/linalg/solver.hpp>

namespace bsp::linalg {
class Moments;

/// Which products are wanted.
enum class GramKind : std::uint8_t {
  /// X'X.
  gram,
  /// The sample covariances, which divide by one less than the number of rows.
  covariance,
  /// Pearson's coefficients. Those of a constant column are NaN.
  correlation,
};

/// Computes a symmetric matrix with a row and a column for each column of X, in doubles.
///
/// It takes one pass over X if the result fits in half of the context's memory, and otherwise one for each band of
/// rows that does. A band is checked before it is written, and a wrong one throws WrongResult.
class Gram final : public Solver {
 public:
  /// Every member must construct it at the same point, as with a collective.
  /// Prepares to write the result for `x` to `result`, which must outlive this object.
  Gram(Context& context, const io::Matrix& x, GramKind kind, BlockSink& result);
  ~Gram() override;

  /// See Solver.
  bool step() override;
  /// See Solver.
  void save(Writer& out) const override;
  /// See Solver.
  void restore(Reader& in) override;

  /// Returns the diagonal of X'X, or for the other kinds the columns' variances. Call it after the last step.
  [[nodiscard]] std::vector<double> diagonal() const;

 private:
  void write_band();

  Context* context_;
  Shape shape_;
  GramKind kind_;
  BlockSink* result_;
  std::size_t band_rows_;
  std::unique_ptr<Moments> moments_;
};

/// Returns what Gram would do for a matrix of this shape.
Estimate estimate_gram(Shape x, GramKind kind, const Resources& resources);

}  // namespace bsp::linalg
