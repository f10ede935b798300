// What every Searcher requires of its arguments. The functions throw std::invalid_argument.
#pragma once

#include <algorithm>
#include <utility>

#include <bsp/kernels/search.hpp>

namespace bsp::kernels::search {

inline void require_comparable(const ConstMatrixRef& queries, const ConstMatrixRef& base) {
  if (queries.cols != base.cols || base.cols == 0)
    throw std::invalid_argument("the rows of a search must have one length, which is not zero");
  if (queries.on_device || base.on_device) throw std::invalid_argument("the rows of a search lie in host memory");
}

inline void require_valid_search(const NumberedRows& queries, const NumberedRows& base, Pairing pairing,
                                 const NeighbourLists& lists) {
  require_comparable(queries.values, base.values);
  if (!lists.covers(queries.first, queries.values.rows) ||
      (pairing == Pairing::mutual && !lists.covers(base.first, base.values.rows))) {
    throw std::invalid_argument("a row of a search has no list");
  }
}

inline void require_valid_assignment(const NumberedRows& points, const Dense& centres,
                                     std::span<const std::int32_t> labels, const ClusterTotals& totals) {
  require_comparable(points.values, centres.ref());
  if (centres.rows == 0 || centres.rows > INT32_MAX) throw std::invalid_argument("there must be 1 to 2^31 - 1 centres");
  if (labels.size() != points.values.rows || totals.members.size() != centres.rows ||
      totals.sums.rows != centres.rows || totals.sums.cols != centres.cols) {
    throw std::invalid_argument("the labels or the totals do not fit the points and the centres");
  }
  if (std::ranges::any_of(labels, [&](std::int32_t label) { return std::cmp_greater_equal(label, centres.rows); }))
    throw std::invalid_argument("a label names no centre");
}

}  // namespace bsp::kernels::search
