// Working out, from the top of a file, where a graph's text keeps its edges.
#pragma once

#include <bsp/graph/input.hpp>
#include <bsp/io/fields.hpp>
#include <bsp/io/lines.hpp>
#include <bsp/io/market_header.hpp>

namespace bsp::graph {

enum class Holds : std::uint8_t { edges, neighbours, vertices };

/// A file of a graph, as text.
struct GraphText {
  explicit GraphText(const TextSplit& split) : name(split.name), text(split.text.data(), split.text.size()) {}

  /// Throws the InputError for the line in which `part` of the text starts.
  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const {
    throw InputError(fmt::format("{}:{}: {}", name, io::line_number(text, part), cause));
  }

  std::string_view name;
  std::string_view text;
};

/// Returns false for a blank line, and for a comment after # or %.
inline bool has_content(std::string_view line) {
  if (!line.empty() && line.front() >= '0' && line.front() <= '9') return true;
  const std::size_t first = line.find_first_not_of(" \t,;|");
  return first != std::string_view::npos && line[first] != '#' && line[first] != '%';
}

/// The fields of one line, and the dictionary of attributes that NetworkX writes after them.
struct EdgeFields {
  /// Empty fields at the end of the line are left out.
  void read(std::string_view line, io::delimited::Dialect dialect);

  std::vector<io::delimited::Field> fields;
  std::string_view attributes;
};

struct EdgeLayout {
  io::delimited::Dialect dialect{' '};
  std::optional<io::MarketHeader> market;
  /// The offset below the titles and the header, and the number of fields of the first edge.
  std::size_t start = 0;
  std::size_t width = 0;
  /// That number, or more if the header names more columns.
  std::size_t most_fields = 0;
  /// The positions of the fields. A list of neighbours, or of vertices, starts at `source`.
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  /// The header names a weight that the first edge does not have, so no edge may have one.
  bool has_empty_weights = false;
  /// The file says that each of its edges goes both ways.
  bool is_symmetric = false;
  /// What the user should know, such as the line that was taken as a header.
  std::vector<std::string> notes;
  /// What may make the result another than the user expects.
  std::vector<std::string> warnings;
};

/// Throws InputError if the file can be read in two ways, or has a format that is not read.
EdgeLayout find_edge_layout(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds);

}  // namespace bsp::graph
