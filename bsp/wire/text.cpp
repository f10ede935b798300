#include <strings.h>

#include <array>

#include <bsp/detail/record_type.hpp>
#include <bsp/error.hpp>
#include <bsp/text.hpp>

#include "io/text/number.hpp"

namespace bsp {

using io::excerpt;

std::string is_not(std::string_view text, std::string_view expected) {
  return fmt::format("{} is not {}", excerpt(text), expected);
}

namespace detail {

void append_number(std::string& out, long long value) { fmt::format_to(std::back_inserter(out), "{}", value); }
void append_number(std::string& out, unsigned long long value) { fmt::format_to(std::back_inserter(out), "{}", value); }
void append_number(std::string& out, float value) { fmt::format_to(std::back_inserter(out), "{}", value); }
void append_number(std::string& out, double value) { fmt::format_to(std::back_inserter(out), "{}", value); }

std::string_view ColumnSplitter::next() {
  const std::string_view rest = rest_;
  if (++taken_ == columns_) return rest;
  const std::size_t end = rest.find(separator_);
  if (end == std::string_view::npos) {
    throw TextError(
        fmt::format("expected {} columns with {} between them, and found {} (--separator sets "
                    "another; --skip-lines skips titles and headers)",
                    columns_, separator_ == '\t' ? "tabs" : fmt::format("{:?}", separator_), taken_));
  }
  rest_ = rest.substr(end + 1);
  return rest.substr(0, end);
}

void ColumnSplitter::reject(std::string_view text, std::string_view expected) const {
  throw TextError(fmt::format("column {}: {}{}", taken_, is_not(text, expected),
                              text.starts_with('"') ? "; save the file without quotes" : ""));
}

void check_column(std::string_view line, std::size_t start, bool last) {
  const std::string_view column = line.substr(start);
  // One search for each letter is several times as fast as find_first_of().
  const auto holds = [&](char letter) { return column.find(letter) != std::string_view::npos; };
  if (holds('\n') || holds('\r') || (!last && holds('\t'))) {
    throw TextError(excerpt(column) + " holds a tab or a line end, which text cannot keep; write a .rows file");
  }
}

}  // namespace detail

bool TextCodec<bool>::parse(std::string_view text, bool& value) {
  constexpr std::array words{"false", "true", "no", "yes", "off", "on", "0", "1"};
  const std::string word(detail::trimmed(text));
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (::strcasecmp(word.c_str(), words[index]) == 0) {
      value = index % 2 == 1;
      return true;
    }
  }
  return false;
}

}  // namespace bsp
