/// \file
/// Principal components, with scikit-learn's conventions for signs and variances.
#pragma once

#include <memory>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/sink.hpp>
#include <bsp/linalg/solver.hpp>

namespace bsp::linalg {

/// How the components are found.
enum class PcaMethod : std::uint8_t {
  /// The covariance method if it is the cheaper and fits in memory, and otherwise the randomised one.
  automatic,
  /// One pass forms the covariance matrix, and LAPACK decomposes it.
  covariance,
  /// Block Lanczos iterations from a random start, with a pass for each. It suits wide data.
  randomised,
};

/// What Pca computes.
struct PcaOptions {
  /// The number of components.
  std::size_t components = 2;
  /// How they are found.
  PcaMethod method = PcaMethod::automatic;
  /// The randomised method stops once PcaResult::residual is at most this.
  double tolerance = 1e-6;
  /// It also stops after this many iterations.
  int iterations = 100;
  /// Its start depends on this number.
  std::uint64_t seed = 0;
};

/// The components of a matrix.
struct PcaResult {
  /// A component of length 1 in each row. Its entry of the largest magnitude is positive.
  Dense components;
  /// The sample variance along each component, largest first.
  std::vector<double> variances;
  /// The mean of each column.
  std::vector<double> mean;
  /// The sum of the variances of all columns.
  double total_variance = 0;
  /// The largest |C v - s v| / s, for the covariance matrix C and a component v with variance s. So that rounding
  /// does not swamp it, it is measured against the columns that v involves, as docs/linalg.md describes.
  double residual = 0;
  /// How many of the components stand clear of the rounding in the products of the columns. The others belong to
  /// columns that are dependent, or nearly so, and their order and their variances mean nothing.
  std::size_t resolved = 0;
  /// The residual after each iteration of the randomised method. It is empty for the other.
  std::vector<double> residuals;

  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(components, variances, mean, total_variance, residual, resolved, residuals); }
};

/// Finds the principal components of the rows of X, and then their scores in one more pass.
///
/// The last step checks the components against the variances of the scores. A step throws WrongResult if a check fails.
class Pca final : public Solver {
 public:
  /// Every member must construct it at the same point, as with a collective.
  /// `scores`, unless it is null, gets a row of doubles for each row of `x`, and must outlive this object.
  Pca(Context& context, const io::Matrix& x, const PcaOptions& options, BlockSink* scores = nullptr);
  ~Pca() override;

  /// See Solver.
  bool step() override;
  /// See Solver.
  void save(Writer& out) const override;
  /// See Solver.
  void restore(Reader& in) override;

  /// Returns the result, which every member has after the last step.
  [[nodiscard]] const PcaResult& result() const;

 private:
  class Phases;
  std::unique_ptr<Phases> phases_;
};

/// Returns what Pca would do for a matrix of this shape.
Estimate estimate_pca(Shape x, const PcaOptions& options, const Resources& resources);

}  // namespace bsp::linalg
