#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include <bsp/io/fields.hpp>

#include "io/text/number.hpp"

namespace bsp::io::delimited {

namespace {

using Kind = Field::Kind;
using Mark = Field::Mark;

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The marks for a missing value that R, pandas, spreadsheets and databases write.
bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 9> marks{"NA", "#N/A", "N/A", "n/a", "<NA>", "NULL", "null", "None", "\\N"};
  return std::ranges::find(marks, text) != marks.end();
}

}  // namespace

bool is_comment(std::string_view line) {
  const std::string_view text = trim_front(line);
  if (!text.starts_with('#')) return false;
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"};
  return std::ranges::none_of(errors, [&](const char* error) { return text.starts_with(error); });
}

std::vector<Field> split_fields(std::string_view line, const Dialect& dialect, std::size_t most) {
  std::vector<Field> fields;
  FieldCursor cursor(line, dialect);
  for (Field field; fields.size() < most && cursor.next(field);) fields.push_back(field);
  return fields;
}

bool is_grouped(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t first = text.find(mark);
  if (first == 0 || first > 3 || text.front() == '0' || (text.size() - first) % 4 != 0) return false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at % 4 == first ? text[at] != mark : !is_digit(text[at])) return false;
  }
  return true;
}

bool has_fields(std::string_view line) {
  if (!line.empty() && (is_digit(line.front()) || line.front() == '-')) return true;
  line = trim_front(line);
  return line.find_first_not_of(" \t,;|") != std::string_view::npos && !is_comment(line);
}

bool FieldCursor::next(Field& field) {
  if (ended_) return false;
  skip_padding();
  if (take_plain_number(field)) return true;
  take_text(field);
  interpret(field);
  return true;
}

void FieldCursor::skip_padding() {
  while (!rest_.empty() && is_blank(rest_.front()) && (splits_at_runs_ || rest_.front() != separator_))
    rest_.remove_prefix(1);
}

/// Between blanks, a word such as #1 may be a name or a label. It starts a comment only where it follows a number and
/// has no more data behind it.
bool FieldCursor::is_at_comment(bool follows_a_number) const {
  if (!is_comment(rest_)) return false;
  if (!splits_at_runs_ || rest_.size() == 1 || is_blank(rest_[1])) return true;
  const std::string_view last_word = trim(rest_).substr(trim(rest_).find_last_of(" \t") + 1);
  double number = 0;
  return follows_a_number && (last_word.find('.') == std::string_view::npos || !parse_number(last_word, number));
}

bool FieldCursor::end_field(bool is_a_number) {
  if (!splits_at_runs_ && rest_.starts_with(separator_)) {
    rest_.remove_prefix(1);
    return true;
  }
  const std::size_t before = rest_.size();
  skip_padding();
  const bool padded = rest_.size() != before;
  ended_ = rest_.empty() || (padded && is_at_comment(is_a_number));
  if (ended_ || splits_at_runs_) return ended_ || padded;
  return rest_.starts_with(separator_) && end_field(is_a_number);
}

bool FieldCursor::take_plain_number(Field& field) {
  const std::string_view start = rest_;
  if (decimal_ != ',' && take_number(rest_, field.value)) {
    field.text = start.substr(0, start.size() - rest_.size());
    if (end_field(true)) {
      field.quoted = false;
      field.kind = Kind::number;
      field.mark = std::ranges::find(field.text, '.') == field.text.end() ? Mark::none : Mark::point;
      return true;
    }
  }
  rest_ = start;
  return false;
}

void FieldCursor::take_text(Field& field) {
  const std::string_view start = rest_;
  if (start.starts_with('"')) {
    std::size_t close = start.find('"', 1);
    while (close != std::string_view::npos && start.substr(close, 2) == "\"\"") close = start.find('"', close + 2);
    if (close != std::string_view::npos) {
      field = {trim(start.substr(1, close - 1)), true};
      rest_.remove_prefix(close + 1);
      if (end_field(false)) return;
    }
  }
  field = {start.substr(0, splits_at_runs_ ? start.find_first_of(" \t") : start.find(separator_))};
  rest_ = start.substr(field.text.size());
  field.text = trim(field.text);
  end_field(is_missing(field.text) || field.text.find_first_not_of("+-0123456789.,eEdD") == std::string_view::npos);
}

void FieldCursor::interpret(Field& field) const {
  field.value = NAN;
  if (field.text.empty()) return;
  field.kind = is_missing(field.text) ? Kind::missing : Kind::number;
  if (field.kind == Kind::missing) return;
  std::string spelt(field.text);
  if (decimal_) {
    const char grouping = decimal_ == ',' ? '.' : ',';
    if (is_grouped(field.text.substr(0, field.text.find(*decimal_)), grouping)) std::erase(spelt, grouping);
    if (spelt.find(grouping) != std::string::npos) spelt.clear();
  }
  if (const std::size_t comma = spelt.find(','); comma != std::string::npos && is_digit(spelt[comma + 1])) {
    spelt[comma] = '.';
    field.mark = is_grouped(field.text, ',') ? Mark::grouped : Mark::comma;
  } else if (spelt.find('.') != std::string::npos) {
    field.mark = Mark::point;
  }
  if (!parse_number(spelt, field.value)) field = {field.text, field.quoted, Kind::text};
}

}  // namespace bsp::io::delimited
