#include "io/arrays/array_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/format.hpp"
#include "io/store/location.hpp"
#include "io/text/number.hpp"

namespace bsp::io {
namespace {

std::string list_of(const std::vector<ArrayInfo>& arrays) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> items;
  for (const ArrayInfo& array : std::span(arrays).first(std::min(arrays.size(), most_listed)))
    items.push_back(fmt::format("{} ({})", printable(array.name), array.describe()));
  if (arrays.size() > most_listed)
    items.push_back(fmt::format("and {} more, which `bsp info` lists", arrays.size() - most_listed));
  return fmt::to_string(fmt::join(items, ", "));
}

std::string ask_for_a_name(const std::filesystem::path& file, const std::vector<ArrayInfo>& matrices,
                           const std::vector<ArrayInfo>& all) {
  if (all.empty()) return "holds no arrays";
  if (matrices.empty())
    return fmt::format("holds no matrix, but only {}; a vector is read if it is named", list_of(all));
  return fmt::format("holds {} matrices, so name one, as in {}:{}. They are {}", matrices.size(), file.string(),
                     printable(matrices.front().name), list_of(matrices));
}

}  // namespace

std::string ArrayInfo::describe() const {
  return dimensions.empty() ? "one " + type : fmt::format("{}, {}", fmt::join(dimensions, " x "), type);
}

NameNeeded::NameNeeded(const std::filesystem::path& file, const std::vector<ArrayInfo>& matrices,
                       std::vector<ArrayInfo> all)
    : InputError(file, ask_for_a_name(file, matrices, all)),
      arrays_(std::make_shared<std::vector<ArrayInfo>>(std::move(all))) {}

ArrayInfo choose_array(const std::vector<ArrayInfo>& arrays, std::string_view name, const std::filesystem::path& file) {
  std::vector<ArrayInfo> fitting;
  std::ranges::copy_if(arrays, std::back_inserter(fitting), [&](const ArrayInfo& array) {
    return name.empty() ? array.holds_numbers && array.dimensions.size() == 2
                        : without_root(array.name) == without_root(name);
  });
  if (name.empty() && fitting.size() != 1) throw NameNeeded(file, fitting, arrays);
  if (fitting.empty())
    throw InputError(file, fmt::format("has no array called {}; it holds {}", excerpt(name), list_of(arrays)));
  if (fitting.size() > 1) throw InputError(file, fmt::format("has {} arrays called {}", fitting.size(), excerpt(name)));
  const ArrayInfo& array = fitting.front();
  if (!array.holds_numbers || array.dimensions.empty() || array.dimensions.size() > 2)
    throw InputError(file,
                     fmt::format("{} is not a matrix of numbers, but {}", printable(array.name), array.describe()));
  dense_bytes(array.shape(), file);
  return array;
}

Facts facts_of(std::string format, const ArrayInfo& array) {
  Facts facts{{"format", std::move(format)}};
  if (!array.name.empty()) facts.emplace_back("name", array.name);
  return facts;
}

void note_unapplied_scale(const ReadOptions& options, const std::filesystem::path& file) {
  if (options.note) options.note(file.string() + ": read the values as they are stored, without their scale_factor");
}

std::vector<std::size_t> dimensions_of(MatrixSpec spec) {
  const auto [rows, cols] = spec.shape;
  return spec.one_dimensional && (rows == 1 || cols == 1) ? std::vector{rows * cols} : std::vector{rows, cols};
}

}  // namespace bsp::io
