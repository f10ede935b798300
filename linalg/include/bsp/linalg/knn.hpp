/// \file
/// The exact nearest neighbours of rows.
#pragma once

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/sink.hpp>

namespace bsp::linalg {

/// What knn() looks for.
struct KnnOptions {
  /// The number of neighbours of each query.
  std::size_t k = 1;
  /// What nearest means.
  Metric metric = Metric::l2;
};

/// What one member has done in a search.
struct KnnReport {
  /// What searched, as kernels::Searcher::engine() names it.
  std::string engine;
  /// The pairs that it has looked at, and the keys that it had to compute.
  kernels::SearchStatistics statistics;
  /// The distances that the check has computed again.
  std::uint64_t checked = 0;
  /// The mean distance of the first neighbour, the second and so on, over the queries that it has answered.
  std::vector<double> mean_distances;
  /// The number of those queries.
  std::uint64_t queries = 0;

  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(engine, statistics, checked, mean_distances, queries); }
};

/// A collective that finds the rows of `base` that are nearest to each row of `queries`. If `queries` is null, it finds
/// each row's neighbours among the other rows of `base`.
///
/// `ids` gets a row of k int64 for each query, nearest first, with ties going to the lower id. `distances`, unless it
/// is null, gets doubles: the Euclidean distance, one minus the cosine, or the inner product. The result does not
/// depend on the group, the device or the memory. A block is checked before it is written, and a wrong one throws
/// WrongResult.
KnnReport knn(Context& context, const io::Matrix& base, const io::Matrix* queries, const KnnOptions& options,
              BlockSink& ids, BlockSink* distances = nullptr);

/// Returns what knn() would do for matrices of these shapes.
Estimate estimate_knn(Shape base, const Shape* queries, const KnnOptions& options, const Resources& resources);

}  // namespace bsp::linalg
