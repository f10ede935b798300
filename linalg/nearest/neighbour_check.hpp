#pragma once

#include <random>
#include <span>

#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>

namespace bsp::linalg {

/// Checks finished lists of neighbours against the data, with plain loops.
class NeighbourCheck {
 public:
  using List = std::span<const kernels::Neighbour>;

  /// `queries` is null if the base is searched for its own rows. The context and the matrices must outlive the check.
  NeighbourCheck(const Context& context, const io::Matrix& base, const io::Matrix* queries, Metric metric);

  /// Checks the lists of the queries from `first` on, and returns how many keys it has computed. Throws WrongResult.
  ///
  /// Every list must be full and in order. Some lists must have the right keys. Some pairs that a list leaves out must
  /// be no nearer than its last entry.
  std::uint64_t check(std::size_t first, std::span<const List> lists);

 private:
  void check_form(std::size_t query, List list) const;
  void check_keys(std::size_t query, List list) const;
  std::uint64_t look_for_missed_rows(std::size_t first, std::span<const List> lists,
                                     std::span<const std::size_t> chosen, double share_of_base);
  /// Returns `count` different indices below `size`.
  std::vector<std::size_t> choose(std::size_t count, std::size_t size);

  const Context* context_;
  const io::Matrix* base_;
  const io::Matrix* queries_;
  bool skips_self_;
  Metric metric_;
  std::mt19937_64 random_{std::random_device{}()};
};

}  // namespace bsp::linalg
