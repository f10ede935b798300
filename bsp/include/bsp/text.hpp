/// \file
/// How values become text: in tab-separated files, options and configuration.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/array.hpp>

namespace bsp {

/// Says how a T is written as one column of text. Numbers, bool, strings, paths, and vectors and Arrays of numbers have
/// one already. Floating-point numbers get the shortest form that reads back bit for bit. For a type of your own,
/// specialise it:
///
///     static void format(std::string& out, const T& value);  // Appends to `out`.
///     static bool parse(std::string_view text, T& value);    // Returns false if `text` is not a T.
///     static std::string expected();                         // Such as "a date", for error messages.
template <class T>
struct TextCodec {};

/// A type that has a TextCodec.
template <class T>
concept Textual = requires(std::string& out, std::string_view text, T& value) {
  TextCodec<T>::format(out, value);
  { TextCodec<T>::parse(text, value) } -> std::same_as<bool>;
  TextCodec<T>::expected();
};

namespace detail {

constexpr std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

/// These are compiled into the library, because fmt::format_to takes seconds to compile in every file that uses it.
void append_number(std::string& out, long long value);
void append_number(std::string& out, unsigned long long value);
void append_number(std::string& out, float value);
void append_number(std::string& out, double value);

}  // namespace detail

/// Returns a message such as `"abc" is not a number`, for input that does not parse. Long text is cut short, and
/// control characters are escaped.
std::string is_not(std::string_view text, std::string_view expected);

/// \cond
/// Floating-point numbers are written in the shortest form that reads back bit for bit.
template <class T>
  requires std::is_arithmetic_v<T>
struct TextCodec<T> {
  static void format(std::string& out, T value) {
    if constexpr (sizeof(T) > sizeof(double)) {
      out += fmt::format("{}", value);
    } else if constexpr (std::is_floating_point_v<T>) {
      detail::append_number(out, value);
    } else {
      detail::append_number(
          out, static_cast<std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>>(+value));
    }
  }
  static bool parse(std::string_view text, T& value) {
    text = detail::trimmed(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size()) return true;
    if constexpr (std::is_integral_v<T>) return parse_as_real(text, value);
    return false;
  }
  static std::string expected() {
    if (std::is_floating_point_v<T>) return "a number";
    return fmt::format("a whole number{} that fits {} bits", std::is_signed_v<T> ? "" : ", 0 or more,", 8 * sizeof(T));
  }

 private:
  /// Spreadsheets save a whole number as 20.0 or 2E+01, and people type 1e9.
  static bool parse_as_real(std::string_view text, T& value) {
    double real = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
    if (error != std::errc{} || end != text.data() + text.size() || !(std::abs(real) < 0x1p53)) return false;
    const auto whole = static_cast<std::int64_t>(real);
    value = static_cast<T>(whole);
    return static_cast<double>(value) == real;
  }
};

template <>
struct TextCodec<bool> {
  static void format(std::string& out, bool value) { out += value ? "true" : "false"; }
  /// Also takes yes, no, on, off, 1 and 0, in any letter case.
  static bool parse(std::string_view text, bool& value);
  static std::string expected() { return "true or false"; }
};

template <class T>
  requires std::same_as<T, std::string> || std::same_as<T, std::filesystem::path>
struct TextCodec<T> {
  static void format(std::string& out, const T& value) { out += value; }
  static bool parse(std::string_view text, T& value) {
    value = text;
    return true;
  }
  static std::string expected() { return "text"; }
};

/// Numbers with spaces between them.
template <class T>
  requires std::is_arithmetic_v<T>
struct TextCodec<std::vector<T>> {
  template <class Values>
  static void format(std::string& out, const Values& values) {
    const char* gap = "";
    for (const T value : values) TextCodec<T>::format(out += std::exchange(gap, " "), value);
  }
  static bool parse(std::string_view text, std::vector<T>& values) {
    values.clear();
    while (!(text = detail::trimmed(text)).empty()) {
      const std::string_view word = text.substr(0, text.find_first_of(" \t"));
      T value{};
      if (!TextCodec<T>::parse(word, value)) return false;
      values.push_back(value);
      text.remove_prefix(word.size());
    }
    return true;
  }
  static std::string expected() { return "numbers with spaces between them"; }
};

template <class T>
  requires std::is_arithmetic_v<T>
struct TextCodec<Array<T>> : TextCodec<std::vector<T>> {
  static bool parse(std::string_view text, Array<T>& values) {
    std::vector<T> parsed;
    const bool valid = TextCodec<std::vector<T>>::parse(text, parsed);
    values = std::move(parsed);
    return valid;
  }
};
/// \endcond

}  // namespace bsp
