#include "io/text/fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "io/text/number.hpp"

namespace bsp::io::delimited {

namespace {

using Kind = Field::Kind;
using Mark = Field::Mark;

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Excel's errors, such as #N/A and #DIV/0!, are cells.
bool is_comment(std::string_view text) {
  if (!text.starts_with('#')) return false;
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"};
  return std::ranges::none_of(errors, [&](const char* error) { return text.starts_with(error); });
}

}  // namespace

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
  while (!rest_.empty() && (rest_.front() == ' ' || (rest_.front() == '\t' && separator_ != '\t')))
    rest_.remove_prefix(1);
}

bool FieldCursor::end_field() {
  if (separator_ != ' ' && rest_.starts_with(separator_)) {
    rest_.remove_prefix(1);
    return true;
  }
  const std::size_t before = rest_.size();
  skip_padding();
  const bool padded = rest_.size() != before;
  ended_ = rest_.empty() || (padded && is_comment(rest_));
  if (ended_ || separator_ == ' ') return ended_ || padded;
  return rest_.starts_with(separator_) && end_field();
}

bool FieldCursor::take_plain_number(Field& field) {
  const std::string_view start = rest_;
  if (decimal_ != ',' && take_number(rest_, field.value)) {
    field.text = start.substr(0, start.size() - rest_.size());
    if (end_field()) {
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
      if (end_field()) return;
    }
  }
  field = {start.substr(0, separator_ == ' ' ? start.find_first_of(" \t") : start.find(separator_))};
  rest_ = start.substr(field.text.size());
  field.text = trim(field.text);
  end_field();
}

void FieldCursor::interpret(Field& field) const {
  field.value = NAN;
  if (field.text.empty()) return;
  field.kind = Kind::number;
  if (field.text == "NA" || field.text == "#N/A") return;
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
