/// \file
/// Lloyd's k-means, and ways to start it.
#pragma once

#include <memory>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/sink.hpp>

namespace bsp::linalg {

/// Returns `count` rows of `points` that are evenly spaced. A row that equals an earlier choice gives way to the first
/// row that does not, since equal centres never part. It needs no peers. Throws InputError if there are too few rows.
Dense spaced_rows(const io::Matrix& points, std::size_t count, Metric metric = Metric::l2);

/// A collective that returns `count` rows of `points`, chosen by k-means|| and then by greedy k-means++ among its
/// candidates. The result depends on `seed`, and not on the group. Throws InputError if there are too few rows.
Dense seeded_rows(Context& context, const io::Matrix& points, std::size_t count, Metric metric, std::uint64_t seed);

/// Returns the number of rows that equal an earlier row.
std::size_t count_repeated_rows(const Dense& rows);

/// How KMeans works.
struct KMeansOptions {
  /// Either l2, or cosine for centres of length 1.
  Metric metric = Metric::l2;
  /// The iterations also end once the squared distances that the centres have moved add up to no more than this
  /// multiple of the columns' mean variance.
  double tolerance = 0;
};

/// How far the iterations have come. Checkpoints store these bytes, so the layout is fixed.
struct KMeansOutcome {
  /// The number of iterations so far.
  int iterations = 0;
  /// It is true if the last one moved no point, or met the tolerance.
  bool converged = false;
  /// The sum of the keys between the points and their centres, before the centres last moved. KMeans::finish() brings
  /// it up to date.
  double inertia = 0;
};

/// Lloyd's iterations, with exactly the assignments that doubles give. A cluster that loses all its points stays where
/// it is. The app owns the loop:
///
///     KMeans solver(context, points, spaced_rows(points, k));
///     auto& [centres, labels, outcome] = solver.state();
///     for ([[maybe_unused]] int round : peer.rounds(limit, centres, labels, outcome)) {
///       if (!solver.step()) break;
///     }
///     solver.finish(&sink);
class KMeans {
 public:
  /// All that one iteration leaves for the next. Checkpoints store the types of its members, so those are fixed.
  struct State {
    /// The centres, row by row.
    std::vector<double> centres;
    /// The cluster of each of this member's points, or -1. It is empty if it would not fit in the context's memory,
    /// which costs some time and changes no result.
    std::vector<double> labels;
    /// How far the iterations have come.
    KMeansOutcome outcome;
  };

  /// Prepares to cluster the rows of `points` from the centres in `start`. If those are empty, call restart() next.
  KMeans(Context& context, io::Matrix points, const Dense& start, const KMeansOptions& options = {});
  ~KMeans();

  /// Starts again from other centres, which have as many columns as the points.
  void restart(const Dense& start);
  /// Returns the variables to name in Peer::rounds().
  [[nodiscard]] State& state();
  /// Returns a copy of the centres.
  [[nodiscard]] Dense centres() const;

  /// A collective that assigns every point and moves the centres. Returns false if they have converged. Throws
  /// WrongResult if a check fails.
  bool step();

  /// A collective that makes the labels and the inertia those of the present centres, and checks them. It returns the
  /// size of each cluster. `labels`, unless it is null, gets one column of int64.
  std::vector<std::int64_t> finish(BlockSink* labels = nullptr);

  /// Returns what searches for the nearest centres.
  [[nodiscard]] const kernels::Searcher& searcher() const;

 private:
  class Lloyd;
  std::unique_ptr<Lloyd> lloyd_;
};

/// Returns what `iterations` would do for points of this shape in `clusters` clusters.
Estimate estimate_kmeans(Shape points, std::size_t clusters, double iterations, const Resources& resources);

}  // namespace bsp::linalg
