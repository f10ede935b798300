#include "io/text/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace bsp::io {

bool parse_number(std::string_view word, double& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string spelt(word);
  std::ranges::replace_if(spelt, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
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

void put_number(std::vector<std::byte>& out, double value, char after) {
  std::array<char, 32> text{};
  char* end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
  if (std::none_of(text.data(), end, [](char letter) { return letter == '.' || letter > '9'; })) {
    *end++ = '.';
    *end++ = '0';
  }
  *end++ = after;
  out.insert(out.end(), reinterpret_cast<std::byte*>(text.data()), reinterpret_cast<std::byte*>(end));
}

}  // namespace bsp::io
