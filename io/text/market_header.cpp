#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include <bsp/io/lines.hpp>
#include <bsp/io/market_header.hpp>

#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io {

namespace {

bool is_word(std::string_view word, std::string_view known) {
  return std::ranges::equal(
      word, known, [](unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); });
}

/// The next line that is not blank, or "".
std::string_view next_line(LineCursor& lines) {
  while (const auto line = lines.next()) {
    if (!trim(*line).empty()) return trim(*line);
  }
  return {};
}

}  // namespace

bool MarketHeader::starts(std::string_view text) {
  LineCursor lines(text.substr(0, 256));
  std::string_view banner = next_line(lines);
  const std::string_view word = take_word(banner);
  return is_word(word, "%%MatrixMarket") || is_word(word, "%MatrixMarket");
}

MarketHeader::MarketHeader(std::string_view text, const std::filesystem::path& file) {
  LineCursor lines(text);
  const auto refusal = [&](const std::string& cause) {
    return InputError(file, fmt::format("line {}: {}", lines.line_number(), cause));
  };
  std::string_view line = next_line(lines);
  const auto choose = [&](std::initializer_list<std::string_view> known) {
    const std::string_view word = take_word(line);
    if (is_word(word, "complex")) throw refusal("it holds complex numbers, not real ones");
    const auto* found = std::ranges::find_if(known, [&](std::string_view name) { return is_word(word, name); });
    if (found != known.end()) return *found;
    throw refusal(fmt::format("expected {} in the banner, and found {}", fmt::join(known, " or "), excerpt(word)));
  };
  take_word(line);
  choose({"matrix"});
  coordinate = choose({"coordinate", "array"}) == "coordinate";
  pattern = choose({"real", "double", "integer", "unsigned-integer", "pattern"}) == "pattern";
  const std::string_view mirrored = choose({"general", "symmetric", "hermitian", "skew-symmetric"});
  if (mirrored != "general") symmetry = mirrored == "skew-symmetric" ? Symmetry::skew : Symmetry::symmetric;
  if (pattern && !coordinate) throw refusal("an array cannot be a pattern");

  do {
    line = next_line(lines);
  } while (line.starts_with('%'));
  if (line.empty()) throw InputError(file, "is cut short before its size line");
  const std::string_view sizes = line;
  const auto count = [&](std::size_t& value) {
    std::string_view word = take_word(line);
    return take_number(word, value) && word.empty();
  };
  if (!count(shape.rows) || !count(shape.cols) || (coordinate && !count(entries)) || !line.empty()) {
    throw refusal(fmt::format("expected the rows, the columns{}, and found {}", coordinate ? " and the entries" : "",
                              excerpt(sizes)));
  }
  if (symmetry != Symmetry::general && shape.rows != shape.cols) throw refusal("a symmetric matrix must be square");
  body = lines.position();
  if (coordinate) return;
  entries = dense_bytes(shape, file) / sizeof(double);
  if (symmetry == Symmetry::symmetric) entries = (entries + shape.rows) / 2;
  if (symmetry == Symmetry::skew) entries = (entries - shape.rows) / 2;
}

}  // namespace bsp::io
