// Numbers in text files.
#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/core/matrix_ref.hpp>

namespace bsp::io {

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

constexpr std::string_view trim_front(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return trim_front(text);
}

/// Takes the first run of letters that are not blank off `text`.
constexpr std::string_view take_word(std::string_view& text) {
  text = trim_front(text);
  std::size_t size = 0;
  while (size < text.size() && !is_blank(text[size])) ++size;
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

/// Takes a plain number off the front of `text`, or returns false and takes nothing. This is the fast way; what it
/// refuses may still be a number to `parse_number`.
template <class T>
bool take_number(std::string_view& text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{}) return false;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return true;
}

/// Takes a plain number and the `after` that follows it. A line feed stands for CRLF too.
inline bool take_number_before(char after, std::string_view& text, double& value) {
  if (!take_number(text, value)) return false;
  const std::size_t size = after == '\n' && text.starts_with('\r') ? 2 : 1;
  if (text.size() < size || text[size - 1] != after) return false;
  text.remove_prefix(size);
  return true;
}

/// Reads all of `word`, which may have a plus sign, and an exponent as Fortran writes one. Past the range of a double
/// it gives zero or infinity.
bool parse_number(std::string_view word, double& value);

/// Such as `"abc" is not a number`.
std::string not_a_number(std::string_view word);

/// Quoted and escaped, and cut if it is long.
std::string excerpt(std::string_view text);

/// `text` itself, or an excerpt if it holds control characters.
std::string printable(const std::string& text);

/// Returns true if `value` is so large that a double may have rounded the integer that it was read from.
constexpr bool is_past_exact_integers(double value) { return value >= 0x1p53 || value <= -0x1p53; }

/// Returns true if `word`, which was read as `value`, spells out digits before its point that `value` does not have.
/// A number with an exponent makes no claim to be exact, so it never counts.
bool is_rounded_integer(std::string_view word, double value);

/// Returns the sentence that tells the user of such a word.
std::string describe_rounded_integer(std::string_view word, std::size_t line);

/// Appends each row as a line. Integers have all their digits. Other entries have the shortest form that reads back
/// as the same double, always with a point or an exponent, so that no such row can be taken for a header.
void put_rows(std::vector<std::byte>& out, const ConstMatrixRef& rows, char separator);

}  // namespace bsp::io
