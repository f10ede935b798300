// Reading the rows of an input, and refusing those that have no answer.
#pragma once

#include <algorithm>
#include <string_view>

#include <bsp/error.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/records.hpp>

namespace bsp::linalg {

constexpr std::size_t parts_of(std::size_t size, std::size_t part) { return (size + part - 1) / part; }

/// Calls `visit` with consecutive runs of nearly equal size, at most `most` each, that together make `range`.
template <class Visit>
void for_each_run(Range range, std::size_t most, Visit visit) {
  const std::size_t count = range.empty() ? 0 : (range.size() - 1) / std::max<std::size_t>(most, 1) + 1;
  for (std::size_t index = 0; index < count; ++index) {
    const Range run = io::split(range.size(), count, index);
    visit(Range{range.begin + run.begin, range.begin + run.end});
  }
}

/// Rows that may leave the cache of their matrix once this object has gone.
struct BorrowedRows : kernels::NumberedRows {
  std::shared_ptr<const void> owner;
};

inline BorrowedRows rows_of(const io::Matrix& matrix, Range rows) {
  auto [entries, owner] = matrix.borrow({rows, {0, matrix.shape().cols}});
  return {{entries, rows.begin}, std::move(owner)};
}

/// Returns how many rows a pass should hold at once, so that a small cache suffices. It is the same however the matrix
/// is stored, since the cuts can change the rounding of sums.
inline std::size_t rows_to_borrow(const Context& context, const io::Matrix& matrix) {
  return context.memory / 4 / (matrix.shape().cols * sizeof(double) + 1) + 1;
}

/// Has `rows` fetched or decoded in the background, if the matrix needs that.
inline void prefetch_rows(const io::Matrix& matrix, Range rows) { matrix.prefetch({rows, {0, matrix.shape().cols}}); }

/// Throws InputError if one of `rows` holds NaN, infinity or a value whose square could overflow, or has no direction
/// under the cosine.
void require_usable(const io::Matrix& matrix, Range rows, Metric metric = Metric::l2);

/// Throws InputError for the first unusable row of `matrix`, in which one has been `found`. The message then does not
/// depend on which member or thread was fastest.
[[noreturn]] void refuse_first_unusable(const io::Matrix& matrix, Metric metric, const kernels::UnusableRow& found);

/// Throws InputError if a matrix of `shape` has no rows or no columns. `name` says which matrix it is.
void require_values(Shape shape, std::string_view name);

/// Throws InputError if `what` takes more than `memory` bytes.
void require_memory(double bytes, std::uint64_t memory, std::string_view what);

/// Returns a copy of some rows as doubles, after require_usable().
Dense copy_rows(const io::Matrix& matrix, Range rows, Metric metric = Metric::l2);

/// Sets `out` to `row` over its length, unless that is zero. Members must agree on their centres, so unlike normalise()
/// it gives the same bits on every processor.
void set_to_direction(std::span<const double> row, std::span<double> out);

/// Sets `out` to some rows as doubles, less `shift`. It does not look at the values.
void load_shifted(const io::Matrix& matrix, Range rows, std::span<const double> shift, int threads, Dense& out);

/// The middle and the spread of each column, judged from some evenly spaced rows.
///
/// Subtracting the middle keeps the digits of data that lies far from zero. It is one of the column's own values, so a
/// constant column becomes exactly zero.
struct ColumnSample {
  /// It is a collective. On several hosts each member reads only those rows of the sample that lie in its own part.
  ColumnSample(Context& context, const io::Matrix& matrix);

  std::vector<double> middles;
  /// The largest distance from the middle in the sample.
  std::vector<double> spreads;
};

/// Returns numbers that are random in sign and from 1/2 to 1 in size, so that a check scales no error away.
std::vector<double> random_weights(std::size_t count, std::uint64_t seed);

/// Cuts a member's rows into the steps of one pass. All members have the same number of steps.
class PassSteps {
 public:
  /// Every cut lies at a multiple of `unit` rows.
  PassSteps(const Context& context, Shape shape, std::size_t unit = 1);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// Returns the rows of all steps.
  [[nodiscard]] Range all_rows() const { return {rows(0).begin, rows(count_ - 1).end}; }
  /// Returns the rows of a step, or one of several `parts` of them.
  [[nodiscard]] Range rows(std::size_t step, std::size_t parts = 1, std::size_t part = 0) const;

 private:
  std::size_t rows_;
  std::size_t unit_;
  Range my_units_;
  std::size_t count_;
};

/// Returns the rows of `width` doubles that a block for the device's products should have.
std::size_t product_block_rows(const Context& context, std::size_t width);

inline Resources resources_of(const Context& context) {
  return {context.group.count(), context.threads, context.memory};
}

}  // namespace bsp::linalg
