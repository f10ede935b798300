/// \file
/// Exact searches for the nearest rows, on one device.
///
/// The *key* of two rows says how far apart they are. It is computed in doubles from the stored values, in one fixed
/// order, so it has the same bits on every device. A cheaper product with a rigorous bound first rules out the pairs
/// that cannot matter. docs/linalg.md describes both.
#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <bsp/kernels/lapack.hpp>
#include <bsp/kernels/select.hpp>

namespace bsp::kernels {

/// What the key of two rows is. A lower key is nearer.
enum class Metric : std::uint8_t {
  /// The square of the Euclidean distance.
  l2,
  /// One minus the cosine of the angle between the rows.
  cosine,
  /// Minus the inner product.
  dot,
};

/// A search refuses a larger magnitude. Even 2^48 squares of differences between such values do not overflow.
inline constexpr double largest_searchable = 1e146;

/// Returns the square of the Euclidean distance between two rows of equal length, with the bits that a search gives it.
double squared_distance(std::span<const double> left, std::span<const double> right);

/// A row that has been found. Neighbours are ordered by their keys, and then by their ids.
struct Neighbour {
  /// How far the row is from the query. It is infinite in a place of a list that is still empty.
  double key = std::numeric_limits<double>::infinity();
  /// The number of the row.
  std::int64_t id = std::numeric_limits<std::int64_t>::max();

  /// Compares the keys, and then the ids.
  friend auto operator<=>(const Neighbour&, const Neighbour&) = default;
};

/// The nearest rows so far, for each of a run of queries. Queries are named by their numbers, which are not checked.
class NeighbourLists {
 public:
  /// Makes empty lists of `k` places, for `count` queries whose numbers start at `first`. `k` must not be zero.
  NeighbourLists(std::size_t first, std::size_t count, std::size_t k);

  /// Returns the bytes that a list of `k` places takes.
  static std::size_t bytes_for(std::size_t k) { return k * sizeof(Neighbour) + sizeof(double) + 1; }

  /// Returns the number of places in each list.
  [[nodiscard]] std::size_t k() const { return k_; }
  /// Returns true if there are lists for the `count` queries from `first` on.
  [[nodiscard]] bool covers(std::size_t first, std::size_t count) const {
    return count == 0 || (first >= first_ && first + count <= first_ + limits_.size());
  }
  /// Returns the highest key in a query's list, above which no row can enter it. Threads may call it at any time.
  [[nodiscard]] double limit(std::size_t query) const {
    return limits_[query - first_].load(std::memory_order_relaxed);
  }
  /// Puts `neighbour` in a query's list if it is nearer than the last there, and returns whether it was. Threads may
  /// call it at once. Offer each row only once.
  bool offer(std::size_t query, Neighbour neighbour);
  /// Returns a query's list, nearest first. Offer nothing more to that list afterwards.
  std::span<Neighbour> finish(std::size_t query);

 private:
  std::size_t first_;
  std::size_t k_;
  /// Each list is a heap with its farthest entry on top.
  std::vector<Neighbour> entries_;
  std::vector<std::atomic<double>> limits_;
  std::vector<std::atomic_flag> locks_;
};

/// A run of rows of a matrix, in host memory and in any type and layout.
struct NumberedRows {
  /// The rows.
  ConstMatrixRef values;
  /// The number of the first.
  std::size_t first = 0;
};

/// Which pairs of a query and a base row a search looks at.
enum class Pairing : std::uint8_t {
  /// Every pair.
  all,
  /// Every pair whose numbers differ, for queries that are themselves rows of the base.
  others,
  /// The pairs in which the base row has the higher number. Each row of a pair is offered to the list of the other.
  mutual,
};

/// Is thrown for a row that holds NaN, infinity or too large a value, or that has no direction under Metric::cosine.
class UnusableRow : public std::invalid_argument {
 public:
  /// Makes an error with the text `cause`, such as "row 7 holds nan".
  UnusableRow(const std::string& cause, bool is_query) : std::invalid_argument(cause), is_query_(is_query) {}

  /// Returns true if the row is a query or a point, and false if it is a base row or a centre.
  [[nodiscard]] bool is_query() const { return is_query_; }

 private:
  bool is_query_;
};

/// Throws UnusableRow for the first of `rows` that a search would refuse.
void require_searchable(const NumberedRows& rows, Metric metric, bool are_queries);

/// What a pass of k-means adds up.
struct ClusterTotals {
  /// A row for each cluster, with the sum of its points. Under Metric::cosine each point is first scaled to length 1.
  Dense sums;
  /// The number of points in each cluster.
  std::vector<std::int64_t> members;
  /// The sum of the keys between the points and their centres.
  double inertia = 0;
};

/// How a Searcher works. Only `metric` affects its results.
struct SearchOptions {
  /// What the key of two rows is.
  Metric metric = Metric::l2;
  /// The number of threads that it may use on the host.
  int threads = 1;
  /// The bytes that it may use on the host, beside the lists. It takes more only if a few rows do not fit.
  std::uint64_t memory = std::uint64_t{256} << 20;
  /// If it is false, the CPU rules out pairs with a product in doubles, and never with one in integers.
  bool screens = true;
  /// The widest instructions to use on the CPU. `openblas` stands for portable code.
  CpuKernel cpu_kernel = CpuKernel::automatic;
};

/// How much work a Searcher has done.
struct SearchStatistics {
  /// The pairs of rows that it has looked at.
  std::uint64_t pairs = 0;
  /// Those for which it had to compute the key. A GPU does not count them.
  std::uint64_t computed = 0;
};

/// Searches one base, or assigns one set of points to centres. Device::searcher() makes it, and it must not outlive
/// that device. Only one thread at a time may use it, and its calls block until they are done.
///
/// It keeps some form of the base rows and the points that it is given, as far as they fit, and knows them by their
/// numbers. A row must therefore have the same values in every call. The calls throw UnusableRow, and
/// std::invalid_argument if the shapes do not agree.
class Searcher {
 public:
  virtual ~Searcher() = default;

  /// Returns the name of what does the work, such as "AVX2, screening in int16".
  [[nodiscard]] virtual std::string engine() const = 0;
  /// Returns true if search() takes Pairing::mutual, which halves the work of a base against itself.
  [[nodiscard]] virtual bool pairs_mutually() const = 0;
  /// Returns the totals over all calls so far.
  [[nodiscard]] virtual SearchStatistics statistics() const = 0;

  /// Offers the rows of `base` to the lists of `queries`, which `lists` must cover.
  virtual void search(const NumberedRows& queries, const NumberedRows& base, Pairing pairing,
                      NeighbourLists& lists) = 0;

  /// Sets each of `labels` to the centre that is nearest to that point, and adds the points to `totals` in their order.
  ///
  /// A label that is not negative on entry is taken as a guess, which saves time if it is good. `totals` must have a
  /// row and a count for each centre.
  virtual void assign(const NumberedRows& points, const Dense& centres, std::span<std::int32_t> labels,
                      ClusterTotals& totals) = 0;
};

}  // namespace bsp::kernels
