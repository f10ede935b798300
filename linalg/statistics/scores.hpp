#pragma once

#include <bsp/linalg/pca.hpp>

#include "linalg/rows.hpp"

namespace bsp::linalg {

/// Projects rows of X on the components, and checks both the scores and the components. Its calls throw WrongResult.
class ScorePass {
 public:
  /// All arguments must outlive this object. `sink` may be null.
  ScorePass(Context& context, const io::Matrix& x, const PcaResult& result, BlockSink* sink);

  /// Writes the scores of `rows`. It adds them to the first row of `sums`, and their squares to the second.
  void project(Range rows, Dense& sums);

  /// A collective. The components must be orthonormal, and the scores must have their variances within `errors`.
  void check_components(Dense& sums, const std::vector<double>& errors) const;

 private:
  void project_block(Range rows, const MatrixRef& scores, Dense& sums);

  Context& context_;
  const io::Matrix& x_;
  const PcaResult& result_;
  BlockSink* sink_;
  /// The components as columns.
  Dense columns_;
  /// A row's scores times `weights_` must equal the row times `combined_`, which is the same sum of the components.
  std::vector<double> weights_;
  std::vector<double> combined_;
  Dense block_;
};

}  // namespace bsp::linalg
