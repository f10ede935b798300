#include "other_formats.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace bsp::graph {
namespace {

using io::delimited::Dialect;
using io::delimited::Field;

io::LineCursor lines_below(const GraphText& file, std::string_view line) {
  io::LineCursor lines(file.text.substr(static_cast<std::size_t>(line.data() - file.text.data())));
  lines.next();
  return lines;
}

bool is_named_as_metis(const GraphText& file) {
  return file.name.ends_with(".graph") || file.name.ends_with(".graph.gz");
}

/// In METIS the first line has the counts, and line i after it lists the neighbours of vertex i.
bool is_metis(const GraphText& file, std::string_view line, std::span<const Field> counts) {
  const bool is_named_so = is_named_as_metis(file);
  const double vertices = counts[0].value;
  double lists = 0;
  double entries = 0;
  for (auto lines = lines_below(file, line); const auto list = lines.next();) {
    if (list->starts_with('%')) continue;
    if (++lists > vertices && has_content(*list)) return false;
    for (const Field& field : io::delimited::split_fields(*list, {' '})) {
      if (field.kind == Field::Kind::empty) continue;
      // A file with weights has other numbers too, and is known only by its name.
      if (!field.is_whole() || (!is_named_so && (field.value < 1 || field.value > vertices || field.value == lists)))
        return false;
      ++entries;
    }
  }
  return lists >= vertices && entries != 0 && (entries == 2 * counts[1].value || (is_named_so && counts.size() > 2));
}

/// The line is `vertices edges`, or `rows columns entries` as in Matrix Market.
bool counts_the_rest(const GraphText& file, std::string_view line, std::span<const Field> counts,
                     const Dialect& dialect) {
  const double largest_id = std::max(counts.front().value, counts[counts.size() - 2].value);
  double left = counts.back().value;
  for (auto lines = lines_below(file, line); const auto edge = lines.next();) {
    if (!has_content(*edge)) continue;
    const auto ends = io::delimited::split_fields(*edge, dialect, 2);
    if (--left < 0 || std::ranges::any_of(ends, [&](const Field& end) { return end.value > largest_id; })) return false;
  }
  // Any two edges could pass for counts.
  return left == 0 && counts.back().value > 1;
}

/// A square of numbers with a diagonal of zeros, or of nothing but zeros and ones.
bool is_adjacency_matrix(const GraphText& file, std::string_view line, std::size_t width, const Dialect& dialect) {
  bool has_no_loops = true;
  bool is_binary = true;
  std::size_t row = 0;
  for (io::LineCursor lines(file.text.substr(static_cast<std::size_t>(line.data() - file.text.data())));
       const auto next = lines.next();) {
    if (!has_content(*next)) continue;
    const auto fields = io::delimited::split_fields(*next, dialect);
    if (row == width || fields.size() != width) return false;
    has_no_loops = has_no_loops && fields[row].value == 0;
    ++row;
    is_binary = is_binary &&
                std::ranges::all_of(fields, [](const Field& field) { return field.value == 0 || field.value == 1; });
    if (!has_no_loops && !is_binary) return false;
  }
  return row == width;
}

}  // namespace

void refuse_other_formats(const GraphText& file, std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> starts{
      {{"*vertices", "Pajek"},
       {"*network", "Pajek"},
       {"graph [", "GML"},
       {"creator \"", "GML"},
       {"digraph ", "Graphviz"},
       {"strict ", "Graphviz"},
       {"<?xml", "XML, such as GraphML or GEXF"},
       {"<graphml", "GraphML"},
       {"{\"", "JSON"}}};
  if (file.name.ends_with(".lgl"))
    file.refuse(line, "this is LGL, which bsp does not read; save the graph as a list of edges");
  for (const auto& [start, format] : starts) {
    if (std::ranges::equal(line.substr(0, start.size()), start, {},
                           [](unsigned char letter) { return std::tolower(letter); }))
      file.refuse(line, fmt::format("this is {}, which bsp does not read; save the graph as a list of edges", format));
  }
}

bool is_metis_beyond_doubt(const GraphText& file, std::span<const std::string_view> lines, const Dialect& dialect,
                           Holds holds) {
  const std::vector<Field> counts = io::delimited::split_fields(lines.front(), dialect);
  if (counts.size() < 2 || counts.size() > 4 || !std::ranges::all_of(counts, &Field::is_whole)) return false;
  const auto has_other_width = [&](std::string_view line) {
    EdgeFields split;
    split.read(line, dialect);
    return split.fields.size() != counts.size();
  };
  const bool is_no_edge_list = holds == Holds::edges && std::ranges::any_of(lines, has_other_width);
  return (is_named_as_metis(file) || is_no_edge_list) && is_metis(file, lines.front(), counts);
}

void question_first_numbers(const GraphText& file, std::string_view line, const Dialect& dialect, Holds holds) {
  constexpr const char* as_an_edge = "--header-row no reads it as edges";
  const std::vector<Field> fields = io::delimited::split_fields(line, dialect);
  if (fields.size() > 2 && is_adjacency_matrix(file, line, fields.size(), dialect)) {
    file.refuse(
        line,
        fmt::format(
            "this looks like an adjacency matrix, which bsp does not read; save the graph as a list of edges, or {}",
            as_an_edge));
  }
  if (fields.size() < 2 || fields.size() > 4 || !std::ranges::all_of(fields, &Field::is_whole)) return;
  if (is_metis(file, line, fields))
    file.refuse(line, fmt::format("this may be METIS; --metis reads it as that, and {}", as_an_edge));
  if (holds == Holds::edges && fields.size() < 4 && counts_the_rest(file, line, fields, dialect)) {
    file.refuse(
        line,
        fmt::format("this line may count the vertices and the edges below it; give --skip-lines {} or --header-row no",
                    io::line_number(file.text, line)));
  }
}

}  // namespace bsp::graph
