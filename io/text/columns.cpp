// The value of --columns.
#include <fmt/format.h>

#include <algorithm>

#include <bsp/io/error.hpp>
#include <bsp/io/fields.hpp>
#include <bsp/io/shape.hpp>

#include "io/text/number.hpp"

namespace bsp::io::delimited {
namespace {

/// An item is a name, or else a number or a range of numbers such as 3-5 or 3-, counted from 1. An @ before a number
/// keeps it from being taken for a name where the header has numbers.
Range columns_of(std::string_view item, std::span<const Field> names, std::size_t width,
                 const std::filesystem::path& file) {
  const auto named = std::ranges::count(names, item, &Field::text);
  if (named > 1) throw InputError(file, fmt::format("--columns: {} columns are called {}", named, excerpt(item)));
  if (named == 1) {
    const auto column = static_cast<std::size_t>(std::ranges::find(names, item, &Field::text) - names.begin());
    return {column, column + 1};
  }
  std::string_view rest = item.substr(item.starts_with('@') ? 1 : 0);
  std::size_t first = 0;
  take_number(rest, first);
  std::size_t last = first;
  if (rest.starts_with('-')) {
    rest.remove_prefix(1);
    if (!take_number(rest, last)) last = width;
  }
  if (rest.empty() && 1 <= first && first <= last && last <= width) return {first - 1, last};
  throw InputError(file, fmt::format("--columns: there is no column {}; the file has {} header, and columns 1 to {}",
                                     excerpt(item), names.empty() ? "no" : "a", width));
}

}  // namespace

std::vector<std::size_t> choose_columns(std::string_view choice, std::span<const Field> names, std::size_t width,
                                        std::vector<std::size_t> usual, const std::filesystem::path& file) {
  std::vector<std::size_t> chosen;
  std::vector<bool> is_chosen(width);
  std::vector<bool> is_dropped(width);
  for (const Field& item : split_fields(choice, {','})) {
    const bool drops = item.text.starts_with('^');
    const Range columns =
        columns_of(item.text.substr(drops ? 1 : 0), names.first(std::min(names.size(), width)), width, file);
    for (std::size_t column = columns.begin; column < columns.end; ++column) {
      if (!drops && is_chosen[column])
        throw InputError(file, fmt::format("--columns: column {} is chosen twice", column + 1));
      (drops ? is_dropped : is_chosen)[column] = true;
      if (!drops) chosen.push_back(column);
    }
  }
  if (chosen.empty()) chosen = std::move(usual);
  std::erase_if(chosen, [&](std::size_t column) { return is_dropped[column]; });
  if (chosen.empty()) throw InputError(file, "--columns leaves no column");
  return chosen;
}

}  // namespace bsp::io::delimited
