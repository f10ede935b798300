#include "named_lines.hpp"

#include <strings.h>

#include <array>

#include "column_roles.hpp"

namespace bsp::graph {
namespace {

using io::delimited::Dialect;
using io::delimited::Field;
using Kind = Field::Kind;

std::vector<Field> cells_of(std::string_view line, const Dialect& dialect) {
  EdgeFields split;
  split.read(line, dialect);
  return std::move(split.fields);
}

bool names_both_ends(std::span<const Field> fields) {
  const auto has = [&](Role role) {
    return std::ranges::any_of(fields, [&](const Field& field) { return role_named(field.text) == role; });
  };
  return has(Role::source) && has(Role::target);
}

bool is_word_for_vertex(std::string_view text) {
  constexpr std::array words{"id", "ids", "name", "names", "node", "nodes", "vertex", "vertices", "node_id", "label"};
  return std::ranges::any_of(words,
                             [&](const char* word) { return ::strcasecmp(std::string(text).c_str(), word) == 0; });
}

/// Returns true if the first line has a word, or an empty corner, over a column that holds numbers in all other lines.
bool has_word_over_numbers(std::span<const std::string_view> lines, const Dialect& dialect, std::size_t first_column) {
  const std::vector<Field> top = cells_of(lines.front(), dialect);
  if (lines.size() < 2 || top.empty()) return false;
  for (std::size_t column = 0; column < top.size(); ++column) {
    const bool is_word = column >= first_column && top[column].kind == Kind::text;
    if (!is_word && (column != 0 || top[column].kind != Kind::empty)) continue;
    const auto has_value = [&](std::string_view line) {
      const std::vector<Field> fields = cells_of(line, dialect);
      return column < fields.size() && (is_word ? fields[column].kind == Kind::number : fields[0].kind != Kind::empty);
    };
    if (std::ranges::all_of(lines.subspan(1), has_value)) return true;
  }
  return false;
}

/// The name of a column is not a vertex, so a line is an edge if one of its ends turns up in another line.
bool has_recurring_end(const GraphText& file, std::string_view line, const Dialect& dialect) {
  constexpr std::size_t bytes_to_search = std::size_t{16} << 20;
  const std::string_view below =
      file.text.substr(static_cast<std::size_t>(line.data() - file.text.data()) + line.size(), bytes_to_search);
  const std::string edges_of_fields = std::string("\r\n\"\t ") + dialect.separator;
  for (const Field& end : io::delimited::split_fields(line, dialect, 2)) {
    if (end.text.empty()) continue;
    for (std::size_t at = below.find(end.text); at != std::string_view::npos; at = below.find(end.text, at + 1)) {
      if (at == 0 || edges_of_fields.find(below[at - 1]) == std::string::npos) continue;
      const std::size_t start = below.find_last_of("\r\n", at) + 1;
      at = std::min(below.find_first_of("\r\n", at), below.size());
      const std::string_view other = below.substr(start, at - start);
      const auto ends = io::delimited::split_fields(other, dialect, 2);
      if (other != line && std::ranges::find(ends, end.text, &Field::text) != ends.end()) return true;
    }
  }
  return false;
}

}  // namespace

Dialect find_dialect_of_names(std::span<const std::string_view> lines, const io::TextLayout& given, Holds holds,
                              const Reading& reading) {
  if (given.separator) return {*given.separator, given.decimal};
  // Titles stand at the top, so the lower half is judged. A list of neighbours may have a line without any.
  const auto judged = lines.subspan(lines.size() / 2);
  for (const char separator : std::string_view("\t;,|")) {
    const auto is_parted = [&](std::string_view line) {
      return io::delimited::split_fields(line, {separator, given.decimal}, 2).size() == 2;
    };
    if (separator == given.decimal) continue;
    if (holds == Holds::neighbours ? std::ranges::any_of(lines, is_parted) : std::ranges::all_of(judged, is_parted))
      return {separator, given.decimal};
    // One line that is cut short must not turn the separator into a part of the names.
    if (holds == Holds::edges && 2 * static_cast<std::size_t>(std::ranges::count_if(lines, is_parted)) > lines.size())
      return {separator, given.decimal};
  }
  const bool is_one_column = holds == Holds::vertices && reading.names_may_have_blanks;
  return {is_one_column ? '\n' : ' ', given.decimal};
}

std::size_t count_titles_among_names(const GraphText& file, std::span<const std::string_view> lines,
                                     const io::TextLayout& given, Holds holds, EdgeLayout& layout) {
  if (given.header_row == false) return 0;
  const Dialect& dialect = layout.dialect;
  constexpr std::size_t most_titles = 5;
  const std::size_t width = cells_of(lines.back(), dialect).size();
  for (std::size_t at = 0; at < std::min(lines.size(), most_titles); ++at) {
    const std::vector<Field> fields = cells_of(lines[at], dialect);
    if (holds == Holds::edges ? names_both_ends(fields) : !fields.empty() && is_word_for_vertex(fields[0].text))
      return at + 1;
    // Only among blanks can a title have as many fields as the data.
    if (dialect.separator != ' ' && fields.size() >= width) break;
    if (holds != Holds::edges) break;
  }
  std::size_t top = 0;
  while (holds == Holds::edges && dialect.separator != ' ' && top + 1 < lines.size() && top < most_titles &&
         cells_of(lines[top], dialect).size() < 2)
    ++top;
  if (given.header_row == true) return top + 1;
  if (holds == Holds::neighbours) return 0;
  // Among blanks, a name such as "New York" would pass for a word over the weights.
  const std::vector<Field> first = cells_of(lines[top], dialect);
  if ((dialect.separator != ' ' || first.size() == width) &&
      has_word_over_numbers(lines.subspan(top), dialect, holds == Holds::edges ? 2 : 1))
    return top + 1;
  const bool has_weight = first.size() > 2 && first[2].kind == Kind::number && first[0].text != "0";
  const bool has_attributes = lines[top].data() + lines[top].size() != file.text.data() + file.text.size() &&
                              lines[top].data()[lines[top].size()] == '{';
  if (holds != Holds::edges || has_weight || has_attributes || lines.size() == 1 ||
      has_recurring_end(file, lines[top], dialect))
    return top;
  if (dialect.separator != ' ') {
    file.refuse(lines[top], "this line may be a header or an edge; give --header-row yes or no");
  }
  layout.warnings.push_back(
      fmt::format("read {:?} as an edge; if it is a header, give --header-row yes", lines[top].substr(0, 80)));
  return top;
}

bool may_start_with_name(std::string_view line, const EdgeLayout& layout, Holds holds) {
  if (line.size() < 2 || (line[0] != '#' && line[0] != '%') || std::string_view(" \t#%/-").find(line[1]) != line.npos)
    return false;
  // The tokenizer would take a second hashtag for a comment too.
  std::string bare(line);
  std::ranges::replace(bare, '#', '_');
  const std::vector<Field> fields = cells_of(bare, layout.dialect);
  if (holds == Holds::neighbours) return true;
  return fields.size() == layout.width && !names_both_ends(cells_of(std::string_view(bare).substr(1), layout.dialect));
}

}  // namespace bsp::graph
