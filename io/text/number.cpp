#include "io/text/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include <bsp/core/convert.hpp>

namespace bsp::io {
namespace {

template <class Number>
void put_rows_as(std::vector<std::byte>& out, const ConstMatrixRef& rows, char separator) {
  std::vector<Number> values(rows.rows * rows.cols);
  convert(rows, {values.data(), rows.rows, rows.cols});
  std::size_t col = 0;
  for (const Number value : values) {
    std::array<char, 32> text{};
    char* end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
    if (std::is_floating_point_v<Number> &&
        std::none_of(text.data(), end, [](char letter) { return letter == '.' || letter > '9'; })) {
      *end++ = '.';
      *end++ = '0';
    }
    if (++col == rows.cols) col = 0;
    *end++ = col == 0 ? '\n' : separator;
    out.insert(out.end(), reinterpret_cast<std::byte*>(text.data()), reinterpret_cast<std::byte*>(end));
  }
}

}  // namespace

bool parse_number(std::string_view word, double& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string spelt(word);
  std::ranges::replace_if(spelt, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
  // Fortran leaves out the E before an exponent of three digits.
  if (const std::size_t sign = spelt.find_last_of("+-");
      sign != std::string::npos && sign + 4 == spelt.size() && spelt.find('.') < sign &&
      spelt.find_first_of("eE") == std::string::npos && spelt[sign + 1] != '0') {
    spelt.insert(sign, 1, 'e');
  }
  const auto [end, error] = std::from_chars(spelt.data(), spelt.data() + spelt.size(), value);
  if (error == std::errc::invalid_argument || end != spelt.data() + spelt.size()) return false;
  if (error == std::errc::result_out_of_range) value = std::strtod(spelt.c_str(), nullptr);
  return true;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 60;
  return fmt::format("{:?}{}", text.substr(0, most), text.size() > most ? "..." : "");
}

std::string printable(const std::string& text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; }) ? excerpt(text) : text;
}

std::string not_a_number(std::string_view word) { return excerpt(word) + " is not a number"; }

bool is_rounded_integer(std::string_view word, double value) {
  if (!is_past_exact_integers(value) || word.find_first_of("eEdDiI") != std::string_view::npos) return false;
  std::string digits(word.substr(std::min(word.find_first_of("123456789"), word.size())));
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  return !digits.starts_with(fmt::format("{:.0f}", std::abs(value)));
}

std::string describe_rounded_integer(std::string_view word, std::size_t line) {
  return fmt::format("line {} holds {}, an integer above 2^53 that is rounded, since text is read as f64", line,
                     excerpt(word));
}

void put_rows(std::vector<std::byte>& out, const ConstMatrixRef& rows, char separator) {
  if (rows.type == ElementType::u64) return put_rows_as<std::uint64_t>(out, rows, separator);
  is_integer(rows.type) ? put_rows_as<std::int64_t>(out, rows, separator) : put_rows_as<double>(out, rows, separator);
}

}  // namespace bsp::io
