#include "linalg/product/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>

namespace bsp::linalg::product {
namespace {

using io::Range;

constexpr std::size_t sampled_rows = 8;
constexpr std::size_t sampled_cols = 4;
/// Recomputing a row takes a pass over B, so only the worst of a tile's suspects get one.
constexpr std::size_t most_recomputed_suspects = 4;

/// A bound with room to spare below infinity means that no partial sum of a right result can have overflowed.
bool can_be_judged(Projection expected) { return std::isfinite(4 * expected.magnitude); }

/// Adds one comparison to `tally`, and returns true if it is the first to fail.
bool judge(Tally& tally, double found, Projection expected, double tolerance, double least_weight) {
  if (!can_be_judged(expected)) {
    ++tally.unchecked;
    return false;
  }
  ++tally.checked;
  tally.sensitivity = std::max(tally.sensitivity, 2 * tolerance / least_weight);
  return !(std::abs(found - expected.value) <= tolerance) && ++tally.wrong == 1;
}

/// Calls `work(part, index)` on all threads for parts of `rows` that have `step` rows, but for the last.
template <class Work>
void share_rows(int threads, std::size_t rows, std::size_t step, Work work) {
  share_tasks(threads, (rows + step - 1) / step,
              [&](std::size_t index, int) { work(Range{index * step, std::min(rows, (index + 1) * step)}, index); });
}

/// Returns how many rows of that length are worth one task.
std::size_t rows_for_a_task(std::size_t length) { return ((std::size_t{1} << 17) / (length + 1) / 16 + 1) * 16; }

Tally total_of(const std::vector<Tally>& parts) {
  Tally total;
  for (const Tally& part : parts) total += part;
  return total;
}

/// Returns one random index from each of `count` equal parts of `size`, or all if there are fewer.
std::vector<std::size_t> stratified(std::size_t size, std::size_t count, std::mt19937_64& random) {
  std::vector<std::size_t> indices(std::min(size, count));
  for (std::size_t part = 0; part < indices.size(); ++part) {
    const Range range = io::split(size, indices.size(), part);
    indices[part] = range.begin + random() % range.size();
  }
  return indices;
}

Weights<float> as_floats(const Weights<double>& weights) {
  return {{weights.values.begin(), weights.values.end()}, {weights.magnitudes.begin(), weights.magnitudes.end()}};
}

double entry_of(const ConstMatrixRef& matrix, std::size_t row, std::size_t col) {
  double value = 0;
  convert(matrix.part(row, col, 1, 1), {&value, 1, 1});
  return value;
}

}  // namespace

Verifier::Verifier(const Matrix& a, const Matrix& b, io::Block place, const Tolerance& tolerance, std::uint64_t seed,
                   int threads)
    : a_(a), b_(b), place_(place), tolerance_(tolerance), seed_(seed), threads_(threads), x_(b.cols) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> around_zero(-0.5, 0.5);
  for (double& entry : x_) {
    const double drawn = around_zero(random);
    entry = static_cast<float>(drawn + std::copysign(0.5, drawn));  // It is then the same in both precisions.
  }
}

Weights<double> Verifier::x_over(Range panel) const {
  const auto values = std::span(x_).subspan(panel.begin, panel.size());
  Weights<double> x{{values.begin(), values.end()}, std::vector<double>(values.size())};
  std::ranges::transform(values, x.magnitudes.begin(), [](double value) { return std::abs(value); });
  return x;
}

std::vector<Projection> Verifier::project(Range rows, Range panel) const {
  const Weights<double> x = x_over(panel);
  std::vector<Projection> bx(rows.size());
  share_rows(threads_, rows.size(), rows_for_a_task(panel.size()), [&](Range part, std::size_t) {
    const Matrix b = b_.part(rows.begin + part.begin, panel.begin, part.size(), panel.size());
    std::ranges::copy(
        tolerance_.is_single() ? project_rows_with_lengths(b, x, tolerance_.floor()) : project_rows(b, x, 0),
        &bx[part.begin]);
  });
  for (Projection& row : bx) row.magnitude += DBL_MIN;  // Underflow here is multiplied by A later.
  return bx;
}

void Verifier::set_projection(Range panel, std::span<const Projection> bx) {
  Panel& kept = panels_[panel.begin] = {.x = x_over(panel)};
  for (const Projection& row : bx) {
    kept.bx.values.push_back(row.value);
    kept.bx.magnitudes.push_back(row.magnitude);
  }
  if (!tolerance_.is_single()) return;
  kept.single_x = as_floats(kept.x);
  kept.single_bx = as_floats(kept.bx);
}

Findings Verifier::check_fast(const Tile& tile, const Matrix& c) const {
  const std::size_t step = rows_for_a_task(a_.cols + tile.cols);
  std::vector<Tally> parts(tile.rows / step + 1);
  std::vector<std::vector<Suspect>> suspects_by_part(parts.size());
  share_rows(threads_, tile.rows, step,
             [&](Range rows, std::size_t part) { parts[part] = check_rows(tile, rows, c, suspects_by_part[part]); });
  Findings findings{.rows = total_of(parts), .entries = check_sample(tile, c)};

  std::vector<Suspect> suspects;
  for (const auto& some : suspects_by_part) suspects.insert(suspects.end(), some.begin(), some.end());
  std::ranges::sort(suspects, std::greater{}, &Suspect::excess);
  if (suspects.size() > most_recomputed_suspects) {
    // An error is then sure of a second look only if it stands out above the rows that get none.
    findings.rows.sensitivity *= suspects[most_recomputed_suspects].excess;
    suspects.resize(most_recomputed_suspects);
  }
  parts.assign(suspects.size(), {});
  share_tasks(threads_, suspects.size(), [&](std::size_t index, int) {
    parts[index] = check_entries(tile, c, {suspects[index].row, 0, 1, tile.cols});
  });
  findings.entries += total_of(parts);
  return findings;
}

Findings Verifier::check_full(const Tile& tile, const Matrix& c) const {
  constexpr std::size_t step = 32;
  std::vector<Tally> parts(tile.rows / step + 1);
  share_rows(threads_, tile.rows, step, [&](Range rows, std::size_t part) {
    parts[part] = check_entries(tile, c, {rows.begin, 0, rows.size(), tile.cols});
  });
  return {.entries = total_of(parts)};
}

Tally Verifier::check_rows(const Tile& tile, Range rows, const Matrix& c, std::vector<Suspect>& suspects) const {
  const Panel& panel = panels_.at(tile.col);
  const bool is_single = tolerance_.is_single();
  const Matrix of_a = a_.part(tile.row + rows.begin, 0, rows.size(), a_.cols);
  const Matrix of_c = c.part(rows.begin, 0, rows.size(), tile.cols);
  auto cx = is_single ? project_rows(of_c, panel.single_x, 0) : project_rows(of_c, panel.x, 0);
  auto abx = is_single ? project_rows(of_a, panel.single_bx, FLT_MIN) : project_rows(of_a, panel.bx, 0);
  const double factor = tolerance_.row_factor(tile.cols);
  const double term = tolerance_.row_term(tile.cols);
  Tally tally;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (is_single && !std::isfinite(cx[row].value + abx[row].value + abx[row].magnitude)) {
      // The floats of the check may have overflowed where those of the product did not.
      cx[row] = project_rows(of_c.part(row, 0, 1, of_c.cols), panel.x, 0).front();
      abx[row] = project_rows(of_a.part(row, 0, 1, of_a.cols), panel.bx, FLT_MIN).front();
    }
    const double found = cx[row].value;
    const double tolerance = factor * abx[row].magnitude + term;
    const double difference = std::abs(found - abx[row].value);
    const bool is_suspect = is_single && can_be_judged(abx[row]) && !(difference <= tolerance);
    if (is_suspect) suspects.push_back({std::isnan(difference) ? HUGE_VAL : difference / tolerance, rows.begin + row});
    if (judge(tally, is_suspect ? abx[row].value : found, abx[row], tolerance, 0.5)) {
      tally.first_error =
          fmt::format("row {} of C x is {}, and that of A (B x) is {} +- {:.2g}",
                      place_.rows.begin + tile.row + rows.begin + row, found, abx[row].value, tolerance);
    }
  }
  return tally;
}

void Verifier::check_entry(std::size_t row, std::size_t col, double found, Projection expected, Tally& tally) const {
  const double tolerance = tolerance_.entry(expected.magnitude);
  if (!judge(tally, found, expected, tolerance, 1)) return;
  tally.first_error = fmt::format("C[{}][{}] is {}, and should be {} +- {:.2g}", place_.rows.begin + row,
                                  place_.cols.begin + col, found, expected.value, tolerance);
  if (tolerance_.is_single() && !std::isfinite(found))
    tally.first_error += "; if its terms pass the range of a float, compute in f64";
}

Tally Verifier::check_sample(const Tile& tile, const Matrix& c) const {
  std::mt19937_64 random(seed_ + tile.row * b_.cols + tile.col + 1);
  const std::vector<std::size_t> cols = stratified(tile.cols, sampled_cols, random);
  std::vector<std::vector<std::size_t>> rows;
  while (rows.size() < cols.size()) rows.push_back(stratified(tile.rows, sampled_rows, random));
  std::vector<Tally> parts(cols.size());
  share_tasks(b_.rows < 1024 ? 1 : threads_, cols.size(), [&](std::size_t index, int) {
    const std::size_t col = tile.col + cols[index];
    Weights<double> column{std::vector<double>(b_.rows), std::vector<double>(b_.rows)};
    convert(b_.part(0, col, b_.rows, 1).transposed(), {column.values.data(), 1, b_.rows});
    std::ranges::transform(column.values, column.magnitudes.begin(),
                           [floor = tolerance_.floor()](double value) { return std::abs(value) + floor; });
    for (const std::size_t row : rows[index]) {
      const auto expected = project_rows(a_.part(tile.row + row, 0, 1, a_.cols), column, tolerance_.floor());
      check_entry(tile.row + row, col, entry_of(c, row, cols[index]), expected.front(), parts[index]);
    }
  });
  return total_of(parts);
}

/// `part` lies within the tile.
Tally Verifier::check_entries(const Tile& tile, const Matrix& c, const Tile& part) const {
  const std::vector<Projection> expected =
      recompute(a_.part(tile.row + part.row, 0, part.rows, a_.cols),
                b_.part(0, tile.col + part.col, b_.rows, part.cols), tolerance_.floor());
  std::vector<double> found(part.size());
  convert(c.part(part.row, part.col, part.rows, part.cols), {found.data(), part.rows, part.cols});
  Tally tally;
  for (std::size_t row = 0, index = 0; row < part.rows; ++row) {
    for (std::size_t col = 0; col < part.cols; ++col, ++index)
      check_entry(tile.row + part.row + row, tile.col + part.col + col, found[index], expected[index], tally);
  }
  return tally;
}

std::vector<Projection> Verifier::project_partial(const Tile& tile, const Matrix& partial) const {
  return project_rows(partial, x_over({tile.col, tile.col + tile.cols}), 0);
}

Findings Verifier::check_sum(const Tile& tile, const Matrix& sum, std::span<const Projection> expected,
                             int count) const {
  const double error =
      rounding(count, unit_of(sum.type)) + rounding(2 * (tile.cols + count), unit_of(ElementType::f64));
  const double underflow = static_cast<double>((tile.cols + 1) * (count + 1)) * DBL_MIN;
  const std::vector<Projection> found = project_partial(tile, sum);
  Findings findings;
  for (std::size_t row = 0; row < found.size(); ++row) {
    const double tolerance = error * expected[row].magnitude + underflow;
    if (!judge(findings.sums, found[row].value, expected[row], tolerance, 0.5)) continue;
    findings.sums.first_error =
        fmt::format("row {} of C x is {}, and its partial products add up to {} +- {:.2g}",
                    place_.rows.begin + tile.row + row, found[row].value, expected[row].value, tolerance);
  }
  return findings;
}

}  // namespace bsp::linalg::product
