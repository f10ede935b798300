#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include <bsp/io/parallel.hpp>
#include <bsp/linalg/sparse.hpp>

#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

using io::SparseEntry;

/// Fewer entries than this do not pay for waking another thread.
constexpr std::size_t least_entries_for_a_thread = std::size_t{1} << 16;

/// Puts entries of `rows` in the order of their places. Those of one place are added up in the order that they had.
std::vector<SparseEntry> sorted_and_summed(const std::vector<SparseEntry>& entries, Range rows) {
  std::vector<std::size_t> ends(rows.size() + 1);
  for (const SparseEntry& entry : entries) ++ends[entry.row - rows.begin + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<SparseEntry> sorted(entries.size());
  for (const SparseEntry& entry : entries) sorted[ends[entry.row - rows.begin]++] = entry;
  std::size_t kept = 0;
  for (std::size_t row = 0, begin = 0; row < rows.size(); begin = ends[row++]) {
    const std::span line = std::span(sorted).subspan(begin, ends[row] - begin);
    if (!std::ranges::is_sorted(line, {}, &SparseEntry::col)) std::ranges::stable_sort(line, {}, &SparseEntry::col);
    const std::size_t first = kept;
    for (const SparseEntry entry : line) {
      if (kept > first && sorted[kept - 1].col == entry.col) {
        sorted[kept - 1].value += entry.value;
      } else {
        sorted[kept++] = entry;
      }
    }
  }
  sorted.resize(kept);
  return sorted;
}

std::vector<SparseEntry> entries_of_dense(const io::Matrix& matrix, Range rows) {
  const auto [size, cols] = matrix.shape();
  if (size != cols) throw InputError(matrix.name(), fmt::format("is {} x {}, and not square", size, cols));
  matrix.prefetch({rows, {0, cols}});
  std::vector<SparseEntry> entries;
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    const io::BlockView<double> values = matrix.read<double>({{row, row + 1}, {0, cols}});
    for (std::size_t col = 0; col < cols; ++col) {
      if (values.data[col] != 0) entries.push_back({row, col, values.data[col]});
    }
  }
  return entries;
}

}  // namespace

SparseMatrix::SparseMatrix(Context& context, std::size_t size, std::vector<SparseEntry> entries, std::string name)
    : context_(&context), name_(std::move(name)), size_(size), rows_(context.group.part(size)) {
  for (const auto& [row, col, value] : entries) {
    if (row >= size || col >= size || !std::isfinite(value)) {
      throw InputError(name_,
                       fmt::format("row {}, column {} (counted from 1) {}", row + 1, col + 1,
                                   std::isfinite(value) ? "lies outside the matrix" : fmt::format("holds {}", value)));
    }
  }
  compress(send_to_owners(std::move(entries)));
  std::vector<std::vector<std::size_t>> needed(context.group.count());
  for (const std::size_t col : foreign_) needed[owner_of(col)].push_back(col);
  wanted_ = context.group.all_to_all(std::move(needed));
  extended_.resize(rows_.size() + foreign_.size());
}

SparseMatrix::SparseMatrix(Context& context, const io::Matrix& matrix)
    : SparseMatrix(context, matrix.shape().rows, entries_of_dense(matrix, context.group.part(matrix.shape().rows)),
                   matrix.name()) {}

/// It undoes io::split(), whose first parts have one row more than the others.
int SparseMatrix::owner_of(std::size_t row) const {
  const std::size_t members = context_->group.count();
  const std::size_t longer = size_ % members;
  const std::size_t least = size_ / members;
  return static_cast<int>(row < longer * (least + 1) ? row / (least + 1) : (row - longer) / least);
}

/// Returns the entries of this member's rows, sorted and with one for each place.
std::vector<SparseEntry> SparseMatrix::send_to_owners(std::vector<SparseEntry> entries) const {
  std::vector<std::vector<SparseEntry>> parts(context_->group.count());
  for (const SparseEntry& entry : entries) parts[owner_of(entry.row)].push_back(entry);
  entries.clear();
  for (auto& part : context_->group.all_to_all(std::move(parts))) {
    entries.insert(entries.end(), part.begin(), part.end());
    part = {};
  }
  return sorted_and_summed(entries, rows_);
}

void SparseMatrix::compress(const std::vector<SparseEntry>& entries) {
  const auto is_mine = [&](std::size_t col) { return col - rows_.begin < rows_.size(); };
  for (const SparseEntry& entry : entries) {
    if (!is_mine(entry.col)) foreign_.push_back(entry.col);
  }
  std::ranges::sort(foreign_);
  foreign_.erase(std::ranges::unique(foreign_).begin(), foreign_.end());
  if (rows_.size() + foreign_.size() > UINT32_MAX)
    throw InputError(name_, "gives one peer more than 2^32 unknowns; use more --peers");
  starts_.resize(rows_.size() + 1);
  columns_.reserve(entries.size());
  values_.reserve(entries.size());
  for (const auto& [row, col, value] : entries) {
    ++starts_[row - rows_.begin + 1];
    columns_.push_back(static_cast<std::uint32_t>(
        is_mine(col) ? col - rows_.begin
                     : rows_.size() + (std::ranges::lower_bound(foreign_, col) - foreign_.begin())));
    values_.push_back(value);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

std::vector<double> SparseMatrix::diagonal() const {
  std::vector<double> values(rows_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (std::size_t at = starts_[row]; at < starts_[row + 1]; ++at)
      values[row] += columns_[at] == row ? values_[at] : 0;
  }
  return values;
}

/// Each entry below the diagonal is sent to its mirror image's place with the opposite sign, where the two must cancel.
void SparseMatrix::require_symmetric() const {
  std::vector<SparseEntry> folded;
  folded.reserve(values_.size());
  std::vector<double> largest(rows_.size());
  for (std::size_t local = 0; local < rows_.size(); ++local) {
    const std::size_t row = rows_.begin + local;
    for (std::size_t at = starts_[local]; at < starts_[local + 1]; ++at) {
      const std::size_t col =
          columns_[at] < rows_.size() ? rows_.begin + columns_[at] : foreign_[columns_[at] - rows_.size()];
      largest[local] = std::max(largest[local], std::abs(values_[at]));
      if (col != row)
        folded.push_back({std::min(row, col), std::max(row, col), col > row ? values_[at] : -values_[at]});
    }
  }
  for (const auto& [row, col, difference] : send_to_owners(std::move(folded))) {
    if (std::abs(difference) <= 1e-6 * largest[row - rows_.begin]) continue;
    throw InputError(
        name_,
        fmt::format("is not symmetric: row {0}, column {1} (counted from 1) differs by {2:g} from row {1}, column {0}",
                    row + 1, col + 1, std::abs(difference)));
  }
}

void SparseMatrix::multiply(std::span<const double> x, std::span<double> y) const {
  if (x.size() != rows_.size() || y.size() != rows_.size())
    throw std::invalid_argument("a vector does not fit its matrix");
  std::vector<std::vector<double>> outgoing(wanted_.size());
  for (std::size_t member = 0; member < wanted_.size(); ++member) {
    outgoing[member].resize(wanted_[member].size());
    std::ranges::transform(wanted_[member], outgoing[member].begin(),
                           [&](std::size_t row) { return x[row - rows_.begin]; });
  }
  auto end = std::ranges::copy(x, extended_.begin()).out;
  for (const std::vector<double>& received : context_->group.all_to_all(std::move(outgoing)))
    end = std::ranges::copy(received, end).out;
  const auto threads =
      static_cast<int>(std::min<std::size_t>(context_->threads, values_.size() / least_entries_for_a_thread));
  io::parallel_for(threads, {0, rows_.size()}, [&](Range some) {
    for (std::size_t row = some.begin; row < some.end; ++row) {
      double sum = 0;
      for (std::size_t at = starts_[row]; at < starts_[row + 1]; ++at) sum += values_[at] * extended_[columns_[at]];
      y[row] = sum;
    }
  });
}

}  // namespace bsp::linalg
