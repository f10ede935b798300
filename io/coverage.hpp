#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <bsp/core/matrix_ref.hpp>
#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Which entries of a matrix have been written. Its size follows the number of gaps, not of writes.
class Coverage {
 public:
  explicit Coverage(Shape shape);

  /// Marks `block`, which lies inside the matrix. If part of it is marked already, marks nothing and returns that part.
  [[nodiscard]] std::optional<Block> add(Block block);
  /// Marks all of `block`, and returns the parts that were marked already.
  std::vector<Block> cover(Block block);

  /// The unmarked entries, as disjoint blocks in row order.
  [[nodiscard]] std::vector<Block> missing() const;

 private:
  /// From a band's first row to the sorted column ranges that all its rows hold. A last, empty band marks the end.
  using Bands = std::map<std::size_t, std::vector<Range>>;

  Bands::iterator band_starting_at(std::size_t row);
  void join_equal_bands(Range rows);

  Shape shape_;
  Bands bands_;
};

/// Such as "rows 4 to 7, columns 0 to 9".
std::string describe(Block block);

/// What is wrong with writing `value_count` values to `block` of a matrix, if anything.
std::optional<std::string> find_block_error(Block block, std::size_t value_count, Shape shape);

/// Names an entry of `values`, which belong to `block` of a matrix, that does not fit `type`, if there is one.
std::optional<std::string> find_misfit_value(Block block, const ConstMatrixRef& values, ElementType type);

}  // namespace bsp::io
