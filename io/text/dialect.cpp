// Finding the separator of a delimited text.
#include <algorithm>
#include <array>

#include <bsp/io/error.hpp>
#include <bsp/io/fields.hpp>

#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io::delimited {
namespace {

using Kind = Field::Kind;

/// The earlier a separator stands here, the less likely it is to occur inside a field.
constexpr std::string_view separators = "\t;,| ";
constexpr std::size_t fields_to_judge = 256;

/// How well a separator fits, from worst to best.
enum class Fit : std::uint8_t { no_numbers, leaves_numbers_joined, parts_numbers, matches_the_header };

/// Returns true for a field such as "5 2" or "1.5,", which another separator would have cut into numbers.
bool joins_numbers(const Field& field) {
  if (field.kind != Kind::text || field.quoted) return false;
  std::string spaced(field.text);
  std::ranges::replace_if(spaced, [](char letter) { return separators.find(letter) != std::string_view::npos; }, ' ');
  return std::ranges::all_of(split_fields(spaced, {' '}, fields_to_judge),
                             [](const Field& part) { return part.kind == Kind::number; });
}

/// The last lines are judged, because titles and headers stand at the top.
Fit fit_of(std::span<const std::string_view> lines, const Dialect& dialect) {
  constexpr std::size_t lines_to_judge = 3;
  const auto is_value = [](const Field& field) { return field.kind != Kind::text; };
  const auto top = split_fields(lines.front(), dialect, fields_to_judge);
  const bool top_has_names =
      !std::ranges::all_of(top, is_value) && std::ranges::count(top, Kind::number, &Field::kind) == 0;
  bool has_values = false;
  bool is_joined = false;
  for (const std::string_view line : lines.last(std::min(lines.size(), lines_to_judge))) {
    const auto fields = split_fields(line, dialect, fields_to_judge);
    is_joined = is_joined || std::ranges::any_of(fields, joins_numbers);
    if (fields.size() < 2 || std::ranges::none_of(fields, is_value)) continue;
    has_values = true;
    // Any title has blanks, so their number is no evidence.
    if (line.data() == lines.back().data() && dialect.separator != ' ' && top_has_names && top.size() == fields.size())
      return Fit::matches_the_header;
  }
  if (!has_values) return Fit::no_numbers;
  return is_joined ? Fit::leaves_numbers_joined : Fit::parts_numbers;
}

}  // namespace

Dialect find_dialect(std::span<const std::string_view> lines, const TextLayout& given,
                     const std::filesystem::path& file) {
  const auto dialect_with = [&](char separator) {
    return Dialect{separator, given.decimal, given.empty_cells_are_nan == true};
  };
  if (given.separator || lines.empty()) return dialect_with(given.separator.value_or(','));
  const std::string extension = extension_of(extension_of(file) == ".gz" ? file.stem() : file);
  std::array<Fit, separators.size()> fits{};
  for (std::size_t index = 0; index < fits.size(); ++index) {
    const bool is_the_decimal = separators[index] == given.decimal && lines.back().find('"') == std::string_view::npos;
    if (!is_the_decimal) fits[index] = fit_of(lines, {separators[index], given.decimal});
  }
  const bool is_one_column = std::ranges::max(fits) == Fit::no_numbers;
  // A first line of several numbers shows that the lines below it are cut short.
  if (is_one_column && lines.size() > 1 && joins_numbers(split_fields(lines.front(), {'\n', given.decimal}).front()))
    return find_dialect(lines.first(1), given, file);
  if (extension == ".tsv" && fits.front() != Fit::no_numbers) return dialect_with('\t');
  const auto* const best = std::ranges::max_element(fits);
  const char separator = separators[static_cast<std::size_t>(best - fits.data())];
  if (separator == ',' && *best == Fit::parts_numbers && fits.back() == *best && extension != ".csv") {
    throw InputError(file,
                     "its commas may stand between columns or be decimal commas; give --separator , or --decimal ,");
  }
  return dialect_with(separator);
}

}  // namespace bsp::io::delimited
