#include "io/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include <bsp/core/convert.hpp>

namespace bsp::io {
namespace {

/// The first of `ranges` that ends after `column`.
auto first_past(std::vector<Range>& ranges, std::size_t column) {
  return std::ranges::upper_bound(ranges, column, {}, &Range::end);
}

void insert(std::vector<Range>& ranges, Range added) {
  auto place = ranges.insert(first_past(ranges, added.begin), added);
  if (const auto next = std::next(place); next != ranges.end() && next->begin == place->end) {
    place->end = next->end;
    ranges.erase(next);
  }
  if (place != ranges.begin() && std::prev(place)->end == place->begin) {
    std::prev(place)->end = place->end;
    ranges.erase(place);
  }
}

std::string describe(const char* unit, Range range) {
  if (range.size() == 1) return fmt::format("{} {}", unit, range.begin);
  return fmt::format("{}s {} to {}", unit, range.begin, range.end - 1);
}

}  // namespace

Coverage::Coverage(Shape shape) : shape_(shape), bands_{{0, {}}, {shape.rows, {}}} {}

Coverage::Bands::iterator Coverage::band_starting_at(std::size_t row) {
  const auto holder = std::prev(bands_.upper_bound(row));
  return bands_.try_emplace(row, holder->second).first;
}

std::optional<Block> Coverage::add(Block block) {
  if (block.size() == 0) return std::nullopt;
  const auto first = band_starting_at(block.rows.begin);
  const auto last = band_starting_at(block.rows.end);
  std::optional<Block> overlap;
  for (auto band = first; band != last && !overlap; ++band) {
    const auto held = first_past(band->second, block.cols.begin);
    if (held != band->second.end() && held->begin < block.cols.end) {
      overlap = Block{{band->first, std::next(band)->first}, intersection(*held, block.cols)};
    }
  }
  for (auto band = first; band != last && !overlap; ++band) insert(band->second, block.cols);
  join_equal_bands(block.rows);
  return overlap;
}

std::vector<Block> Coverage::cover(Block block) {
  std::vector<Block> marked;
  if (block.size() == 0) return marked;
  const auto first = band_starting_at(block.rows.begin);
  const auto last = band_starting_at(block.rows.end);
  for (auto band = first; band != last; ++band) {
    Range joined = block.cols;
    auto held = first_past(band->second, block.cols.begin);
    for (; held != band->second.end() && held->begin < block.cols.end; held = band->second.erase(held)) {
      marked.push_back({{band->first, std::next(band)->first}, intersection(*held, block.cols)});
      joined = {std::min(joined.begin, held->begin), std::max(joined.end, held->end)};
    }
    insert(band->second, joined);
  }
  join_equal_bands(block.rows);
  return marked;
}

void Coverage::join_equal_bands(Range rows) {
  auto band = bands_.lower_bound(std::max<std::size_t>(rows.begin, 1));
  while (band->first <= rows.end && band->first < shape_.rows) {
    band = std::prev(band)->second == band->second ? bands_.erase(band) : std::next(band);
  }
}

std::vector<Block> Coverage::missing() const {
  std::vector<Block> gaps;
  for (auto band = bands_.begin(); band->first < shape_.rows; ++band) {
    const Range rows{band->first, std::next(band)->first};
    std::size_t column = 0;
    for (const Range held : band->second) {
      if (column < held.begin) gaps.push_back({rows, {column, held.begin}});
      column = held.end;
    }
    if (column < shape_.cols) gaps.push_back({rows, {column, shape_.cols}});
  }
  return gaps;
}

std::string describe(Block block) { return describe("row", block.rows) + ", " + describe("column", block.cols); }

std::optional<std::string> find_block_error(Block block, std::size_t value_count, Shape shape) {
  const auto fits = [](Range range, std::size_t limit) { return range.begin <= range.end && range.end <= limit; };
  if (!fits(block.rows, shape.rows) || !fits(block.cols, shape.cols)) {
    return fmt::format("{} lie outside its {} x {} entries", describe(block), shape.rows, shape.cols);
  }
  if (value_count != block.size())
    return fmt::format("{} take {} values, not {}", describe(block), block.size(), value_count);
  return std::nullopt;
}

std::optional<std::string> find_misfit_value(Block block, const ConstMatrixRef& values, ElementType type) {
  auto loss = find_loss(values, type);
  if (!loss || loss->kind != Loss::Kind::does_not_fit) return std::nullopt;
  loss->row += block.rows.begin;
  loss->col += block.cols.begin;
  return loss->describe();
}

}  // namespace bsp::io
