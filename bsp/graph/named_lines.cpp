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

constexpr std::string_view separators_of_names = "\t;,|";
constexpr std::size_t most_titles = 5;

/// Returns the separator that a header, a closing quote or a dictionary of attributes gives away.
std::optional<char> evident_separator(const GraphText& file, std::span<const std::string_view> lines) {
  for (const char separator : separators_of_names) {
    if (names_both_ends(io::delimited::split_fields(lines.front(), {separator}))) return separator;
  }
  const std::string_view last = lines.back();
  const auto is_separator = [](char letter) {
    return letter == ' ' || separators_of_names.find(letter) != std::string_view::npos;
  };
  if (file.has_attributes(last) && is_separator(last.back()) && (last.back() != ' ' || !last.ends_with(", ")))
    return last.back();
  const std::size_t close = last.starts_with('"') ? last.find('"', 1) : std::string_view::npos;
  if (close < last.size() - 1 && separators_of_names.find(last[close + 1]) != std::string_view::npos)
    return last[close + 1];
  return std::nullopt;
}

/// Returns the number of lines down to one that names both ends, or 0 if none near the top does.
std::size_t count_down_to_roles(const GraphText& file, std::span<const std::string_view> lines,
                                const io::TextLayout& given, const Dialect& dialect) {
  const std::size_t width = cells_of(lines.back(), dialect).size();
  bool is_below_edge = false;
  for (std::size_t at = 0; at < std::min(lines.size(), most_titles); ++at) {
    const std::vector<Field> fields = cells_of(lines[at], dialect);
    if (names_both_ends(fields)) {
      // Among blanks, such words are often vertices, and a title may have the shape of an edge.
      if (!given.header_row && dialect.separator == ' ' &&
          (is_below_edge || has_recurring_end(file, lines[at], dialect)))
        file.refuse(lines[at], "this line may be a header or an edge; give --header-row yes or no");
      return at + 1;
    }
    if (dialect.separator != ' ' && fields.size() >= width) break;
    const bool looks_like_edge = fields.size() == 2 || (fields.size() > 2 && fields[2].kind == Kind::number);
    is_below_edge = is_below_edge || (fields.size() == width && looks_like_edge);
  }
  return 0;
}

/// R and pandas may number the rows under a header that has no cell for that column.
bool lacks_corner(std::span<const std::string_view> lines, const Dialect& dialect) {
  if (lines.size() < 2) return false;
  const std::vector<Field> next = cells_of(lines[1], dialect);
  return next.size() > 2 && cells_of(lines[0], dialect).size() + 1 == next.size() &&
         (next[0].text == "0" || next[0].text == "1");
}

std::size_t count_titles_of_vertices(std::span<const std::string_view> lines, const io::TextLayout& given,
                                     const Reading& reading, EdgeLayout& layout) {
  // A title has fewer fields than a table's header.
  const auto is_short = [&](std::string_view line) {
    return cells_of(line, layout.dialect).size() < cells_of(lines.back(), layout.dialect).size();
  };
  const auto titles = static_cast<std::size_t>(std::ranges::find_if_not(lines, is_short) - lines.begin());
  for (const std::size_t top : {std::size_t{0}, titles}) {
    const std::vector<Field> first = cells_of(lines[top], layout.dialect);
    if (given.header_row || first.empty() || is_word_for_vertex(first[0].text) ||
        has_word_over_numbers(lines.subspan(top), layout.dialect, 1))
      return top + 1;
  }
  if (reading.expects_header) {
    layout.warnings.push_back(
        fmt::format("read {:?} as a vertex; if it is a header, give --header-row yes", lines.front().substr(0, 80)));
  }
  return 0;
}

}  // namespace

bool names_both_ends(std::span<const Field> fields) {
  const auto has = [&](Role role) {
    return std::ranges::any_of(fields, [&](const Field& field) { return role_named(field.text) == role; });
  };
  return has(Role::source) && has(Role::target);
}

Dialect find_dialect_of_names(const GraphText& file, std::span<const std::string_view> lines,
                              const io::TextLayout& given, Holds holds, const Reading& reading) {
  if (const auto known = given.separator ? given.separator : evident_separator(file, lines))
    return {*known, given.decimal};
  const auto parted_by = [&](char separator) {
    return separator == given.decimal ? 0 : std::ranges::count_if(lines, [&](std::string_view line) {
      return io::delimited::split_fields(line, {separator, given.decimal}, 2).size() == 2;
    });
  };
  // A title, a line that is cut short, or a vertex without neighbours must not make the separator a part of the names.
  const char best = std::ranges::max(separators_of_names, {}, parted_by);
  if (parted_by(best) > (holds == Holds::neighbours ? 0 : std::ssize(lines) / 2)) return {best, given.decimal};
  const bool is_one_column = (holds == Holds::vertices || holds == Holds::values) && reading.names_may_have_blanks;
  return {is_one_column ? '\n' : ' ', given.decimal};
}

bool may_have_another_separator(const GraphText& file, std::span<const std::string_view> lines,
                                const Dialect& dialect) {
  if (dialect.separator == '\t' || dialect.separator == ' ' || evident_separator(file, lines)) return false;
  return std::ranges::any_of(std::string_view(file.name.ends_with(".csv") ? ";,|" : ";,| "), [&](char other) {
    return other != dialect.separator && std::ranges::all_of(lines, [&](std::string_view line) {
             const std::vector<Field> fields = cells_of(line, {other});
             const auto is_name = [&](const Field& field) {
               return field.kind == Kind::text && !field.text.ends_with(dialect.separator);
             };
             return fields.size() >= 2 && is_name(fields[0]) && is_name(fields[1]) &&
                    (fields.size() == 2 || fields[2].kind == Kind::number);
           });
  });
}

std::size_t count_titles_among_names(const GraphText& file, std::span<const std::string_view> lines,
                                     const io::TextLayout& given, Holds holds, const Reading& reading,
                                     EdgeLayout& layout) {
  if (given.header_row == false) return 0;
  if (holds == Holds::neighbours) return given.header_row ? 1 : 0;
  if (holds != Holds::edges) return count_titles_of_vertices(lines, given, reading, layout);
  const Dialect& dialect = layout.dialect;
  if (const std::size_t count = count_down_to_roles(file, lines, given, dialect); count != 0) return count;
  std::size_t top = 0;
  while (dialect.separator != ' ' && top + 1 < lines.size() && top < most_titles &&
         cells_of(lines[top], dialect).size() < 2)
    ++top;
  if (given.header_row || lacks_corner(lines.subspan(top), dialect)) return top + 1;
  // Among blanks, a name such as "New York" would pass for a word over the weights.
  const std::vector<Field> first = cells_of(lines[top], dialect);
  if ((dialect.separator != ' ' || first.size() == cells_of(lines.back(), dialect).size()) &&
      has_word_over_numbers(lines.subspan(top), dialect, 2))
    return top + 1;
  if (first.size() > 2 && may_number_edges(first[0].text) && has_word_over_numbers(lines.subspan(top), dialect, 0))
    return top + 1;
  const bool has_weight = first.size() > 2 && first[2].kind == Kind::number && first[0].text != "0";
  if (has_weight || file.has_attributes(lines[top]) || has_recurring_end(file, lines[top], dialect)) return top;
  if (dialect.separator != ' ' && lines.size() > 1)
    file.refuse(lines[top], "this line may be a header or an edge; give --header-row yes or no");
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
