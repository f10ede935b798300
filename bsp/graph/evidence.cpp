#include "evidence.hpp"

#include "named_lines.hpp"

namespace bsp::graph {
namespace {

using io::delimited::Field;

/// Returns nothing for a file that is refused. The reading that is chosen gives that refusal again.
std::optional<EdgeLayout> layout_as(IdKind kind, const GraphText& file, const io::TextLayout& given,
                                    const EdgeRules& rules, Holds holds, Reading reading) {
  reading.kind = kind;
  try {
    return find_edge_layout(file, given, rules, holds, reading);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// A negative number may be typed with a minus of Unicode's, or with one behind it. That is a mistake, and not a name.
bool is_misspelt_negative(std::string_view text) {
  constexpr std::string_view minus = "\u2212";
  const auto are_digits = [](std::string_view rest) {
    return !rest.empty() && rest.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return (text.starts_with(minus) && are_digits(text.substr(minus.size()))) ||
         (text.ends_with('-') && are_digits(text.substr(0, text.size() - 1)));
}

/// Returns how many of the two ends in `line` are names.
std::ptrdiff_t count_names(std::string_view line, const EdgeLayout& layout, Holds holds, const Reading& reading) {
  EdgeFields split;
  split.read(line, layout.dialect);
  return std::ranges::count_if(std::array{layout.source, layout.target}, [&](std::size_t column) {
    if (column >= split.fields.size()) return false;
    const Field& end = split.fields[column];
    // A list of neighbours may have several numbers in one field.
    const bool has_letters =
        holds == Holds::edges || end.text.find_first_not_of("0123456789 :") != std::string_view::npos;
    return (end.kind == Field::Kind::text && has_letters && !is_misspelt_negative(end.text)) ||
           (reading.is_typed && end.quoted);
  });
}

void drop_titles(std::vector<std::string_view>& lines, const GraphText& file, const EdgeLayout& layout) {
  std::erase_if(lines, [&](std::string_view line) { return line.data() < file.text.data() + layout.start; });
}

}  // namespace

Naming find_naming(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds,
                   Reading reading) {
  const std::optional<EdgeLayout> as_numbers = layout_as(IdKind::numbers, file, given, rules, holds, reading);
  if (as_numbers && as_numbers->counts) return Naming::numbers;
  bool has_two_sides = false;
  std::size_t hashtags = 0;
  std::vector<std::string_view> lines = sample_of(file, given, [&](std::string_view line) {
    has_two_sides = has_two_sides || says_bipartite(line);
    if (line.starts_with('#') && may_start_with_name(line, {}, Holds::neighbours)) ++hashtags;
  });
  if (has_two_sides) return Naming::names;
  if (lines.empty()) return hashtags > 1 ? Naming::perhaps_names : Naming::unknown;
  const bool is_one_line = lines.size() == 1;

  // Lines that all pass for titles above no numbers are edges too, unless one alone names the columns.
  const bool has_numbers = as_numbers && as_numbers->start != file.text.size();
  std::optional<EdgeLayout> layout =
      has_numbers ? as_numbers : layout_as(IdKind::text, file, given, rules, holds, reading);
  if (!layout) layout = {find_dialect_of_names(file, lines, given, holds, reading)};
  drop_titles(lines, file, *layout);
  if (lines.empty()) return Naming::unknown;
  const auto has_name = [&](std::string_view line) { return count_names(line, *layout, holds, reading) != 0; };
  const bool may_be_titles = !has_numbers && std::ranges::is_partitioned(lines, has_name) && !has_name(lines.back());
  if (may_be_titles || 2 * static_cast<std::size_t>(std::ranges::count_if(lines, has_name)) <= lines.size())
    return Naming::numbers;
  return is_one_line && !has_numbers ? Naming::perhaps_names : Naming::names;
}

bool is_evidently_graph(const TextSplit& split) {
  const GraphText file(split);
  const Holds holds = holds_of(split, {});
  if (holds != Holds::edges) return true;
  try {
    const bool has_names = find_naming(file, split.layout, {}, holds, {}) == Naming::names;
    const EdgeLayout layout =
        find_edge_layout(file, split.layout, {}, holds, {.kind = has_names ? IdKind::text : IdKind::numbers});
    if (layout.counts) return layout.counts->format != Counts::Format::market;
    std::vector<std::string_view> lines = sample_of(file, split.layout, [](std::string_view /*comment*/) {});
    drop_titles(lines, file, layout);
    if (lines.empty()) return false;
    EdgeFields header;
    header.read(layout.header, layout.dialect);
    // A table with one column of labels is a matrix, and so is a wide one with two.
    return layout.is_symmetric || layout.has_two_sides || names_both_ends(header.fields) ||
           file.has_attributes(lines.front()) ||
           (layout.width <= 3 && count_names(lines.front(), layout, holds, {}) == 2);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace bsp::graph
