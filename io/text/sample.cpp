#include "io/text/sample.hpp"

#include <bsp/io/lines.hpp>

#include "io/text/number.hpp"

namespace bsp::io::delimited {

using Kind = Field::Kind;

Row::Row(std::string_view whole_line, std::size_t line_number, const Dialect& dialect)
    : line(whole_line), number(line_number) {
  FieldCursor cursor(line, dialect);
  for (Field field; cursor.next(field); ++width) {
    if (width < most_kept) fields.push_back(field);
    if (field.kind != Kind::empty) filled = {filled.empty() ? width : filled.begin, width + 1};
  }
}

Field Row::at(std::size_t column) const {
  if (column < fields.size()) return fields[column];
  return {.kind = column < filled.end ? Kind::number : Kind::empty};
}

Sample::Sample(const MappedFile& file, const TextLayout& given) {
  constexpr std::size_t most_lines = 200;
  constexpr std::size_t least_lines = 8;
  constexpr std::size_t most_bytes = std::size_t{64} << 10;
  // Comments have a limit of their own, since there may be many above the data, or every label may start with #.
  constexpr std::size_t most_others = 100'000;
  std::vector<std::pair<std::string_view, std::size_t>> numbered;
  std::vector<std::string_view> plain;
  std::vector<std::string_view> all;
  std::size_t number = given.skipped_lines;
  std::size_t bytes = 0;
  std::size_t other_bytes = 0;
  LineCursor lines(file.text(), {0, file.text().size()}, given.skipped_lines);
  while (plain.size() < (bytes < most_bytes ? most_lines : least_lines) && all.size() < most_others &&
         other_bytes < 64 * most_bytes) {
    const auto line = lines.next();
    if (!line) break;
    ++number;
    if (line->empty()) continue;
    numbered.emplace_back(*line, number);
    all.push_back(*line);
    if (has_fields(*line)) plain.push_back(*line);
    (has_fields(*line) ? bytes : other_bytes) += line->size();
  }
  const bool has_plain_rows = plain.size() > 1 || all.empty() || !is_comment(all.back());
  dialect = find_dialect(has_plain_rows ? plain : all, given, file.path);
  for (const auto& [line, line_number] : numbered) {
    Row row(line, line_number, dialect);
    if (row.width > 1 || !trim(line).empty()) rows.push_back(std::move(row));
  }
}

bool starts_with_a_hash_label(std::string_view line, const Dialect& dialect) {
  if (dialect.separator == ' ' || line.size() < 2 || line.front() != '#' || is_blank(line[1])) return false;
  const Row row(line.substr(1), 0, dialect);
  return row.at(0).kind == Kind::text && row.count(Kind::text) == 1 &&
         std::ranges::count(row.fields, Field::Mark::point, &Field::mark) != 0;
}

std::vector<Field> column_of(std::span<const Row> rows, std::size_t column) {
  std::vector<Field> fields;
  for (const Row& row : rows) {
    if (!row.filled.empty()) fields.push_back(row.at(column));
  }
  return fields;
}

bool rises(std::span<const Field> fields, double most) {
  const auto falls_or_leaps = [&](const Field& left, const Field& right) {
    const bool rises_a_little = left.value < right.value && right.value - left.value <= most;
    return !rises_a_little;
  };
  return !fields.empty() &&
         std::ranges::all_of(fields, [](const Field& field) { return field.kind == Kind::number; }) &&
         std::ranges::adjacent_find(fields, falls_or_leaps) == fields.end();
}

bool counts_up(std::span<const Field> fields) {
  return rises(fields, 1) && std::ranges::all_of(fields, &Field::is_whole) &&
         (fields.front().value == 0 || fields.front().value == 1);
}

bool may_hide_empty_cells(std::span<const Row> rows) {
  const auto edges = [](const Row& row, bool right) {
    std::vector<std::ptrdiff_t> offsets;
    offsets.reserve(row.fields.size());
    for (const Field& field : row.fields)
      offsets.push_back((right ? field.text.end() : field.text.begin()) - row.line.begin());
    return offsets;
  };
  const auto cut_at_spaces = [](const Row& row) { return Row(row.line, 0, {.separator = ' ', .single_blanks = true}); };
  const auto is_empty = [](const Field& field) { return field.kind == Kind::empty; };
  const Row& first = rows.front();
  const Row first_cut = cut_at_spaces(first);
  bool gaps_differ = false;
  bool lines_up_left = true;
  bool lines_up_right = true;
  for (const Row& row : rows) {
    const Row cut = cut_at_spaces(row);
    if (cut.width != first_cut.width) return false;
    gaps_differ = gaps_differ || !std::ranges::equal(cut.fields, first_cut.fields, {}, is_empty, is_empty);
    lines_up_left = lines_up_left && edges(row, false) == edges(first, false);
    lines_up_right = lines_up_right && edges(row, true) == edges(first, true);
  }
  return gaps_differ && !lines_up_left && !lines_up_right;
}

}  // namespace bsp::io::delimited
