#pragma once

#include <vector>

#include "kernels/search/levels.hpp"
#include "kernels/search/loaded_rows.hpp"

namespace bsp::kernels::search {

/// The centre from which a screen measures rows, and its unit of length. They affect only the speed of a search.
class Frame {
 public:
  /// Takes both from a sample of `rows`, which must not be empty. Throws UnusableRow.
  Frame(const NumberedRows& rows, const RowRoutines& routines, Metric metric, bool are_queries = false);

  [[nodiscard]] const std::vector<double>& centre() const { return centre_; }
  /// A power of two that brings the usual centred row to about length 1, and so into the range of floats.
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] const Levels& levels() const { return levels_; }

 private:
  std::vector<double> centre_;
  double scale_ = 1;
  Levels levels_;
};

}  // namespace bsp::kernels::search
