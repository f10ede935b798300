// Working out, from the top of a file, where a graph's text keeps its edges.
#pragma once

#include <bsp/graph/input.hpp>
#include <bsp/io/fields.hpp>
#include <bsp/io/lines.hpp>

namespace bsp::graph {

namespace detail {
class NameTable;
}

/// What a line has. One of `values` has a vertex and perhaps a number for it.
enum class Holds : std::uint8_t { edges, neighbours, vertices, values };

/// How the files of one graph are read, beyond the rules of its app.
struct Reading {
  IdKind kind = IdKind::numbers;
  /// With IdKind::text, it turns each name into the id that the sink gets.
  detail::NameTable* names = nullptr;
  /// The user has said that the ids are text, so a line that may be about a hashtag is not a comment.
  bool is_text_by_flag = false;
  /// A negative id throws NegativeId, and not InputError.
  bool may_turn_signed = false;
  /// The edges have another separator than blanks, so a line in a list of vertices is one name.
  bool names_may_have_blanks = false;
  /// The edges have a header, so a list of vertices is likely to have one.
  bool expects_header = false;
  /// The text was made from Parquet, so it has a header, and what stands in quotes is not a number.
  bool is_typed = false;
  bool is_metis = false;
  /// The user knows of `--ids`, so a refusal may advise it.
  bool has_flags = false;
  /// The files have been read before, and the user has had their notes.
  bool is_silent = false;
};

/// Says that the graph must be read again as one of IdKind::signed_numbers.
struct NegativeId : std::exception {};

/// A file of a graph, as text.
struct GraphText {
  explicit GraphText(const TextSplit& split) : name(split.name), text(split.text.data(), split.text.size()) {}

  /// Throws the InputError for the line in which `part` of the text starts.
  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const {
    throw InputError(fmt::format("{}:{}: {}", name, io::line_number(text, part), cause));
  }

  /// Returns true if a dictionary of NetworkX's follows a line of sample_of().
  [[nodiscard]] bool has_attributes(std::string_view line) const {
    return text.substr(static_cast<std::size_t>(line.data() - text.data()) + line.size()).starts_with('{');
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

inline bool says_bipartite(std::string_view line) { return line == "% bip" || line.starts_with("% bip "); }

inline bool is_dimacs_comment(std::string_view line) {
  return line == "c" || line.starts_with("c ") || line.starts_with("c\t");
}

/// The fields of one line, and the dictionary of attributes that NetworkX writes after them.
struct EdgeFields {
  /// Empty fields at the end of the line are left out.
  void read(std::string_view line, io::delimited::Dialect dialect);

  std::vector<io::delimited::Field> fields;
  std::string_view attributes;
};

/// What the header of a file promises. Its vertices are numbered from 1.
struct Counts {
  enum class Format : std::uint8_t { market, dimacs, metis };

  Format format;
  Shape shape;
  /// The lines of edges, or in METIS the neighbours in all lines.
  std::size_t entries;
  /// The reverse of an edge has the negative of its weight.
  bool is_skew = false;
};

struct EdgeLayout {
  io::delimited::Dialect dialect{' '};
  std::optional<Counts> counts{};
  /// The offset below the titles and the header, and the number of fields of the first edge.
  std::size_t start = 0;
  std::size_t width = 0;
  /// That number, or more if the header names more columns.
  std::size_t most_fields = 0;
  /// The positions of the fields. A list of neighbours, or of vertices, starts at `source`.
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight{};
  /// The header names a weight that the first edge does not have, so no edge may have one.
  bool has_empty_weights = false;
  /// The file says that each of its edges goes both ways.
  bool is_symmetric = false;
  /// The sources and the targets are numbered apart, as in KONECT's bipartite graphs.
  bool has_two_sides = false;
  /// The line that names the columns, if there is one.
  std::string_view header{};
  /// What the user should know, such as the line that was taken as a header.
  std::vector<std::string> notes{};
  /// What may make the result another than the user expects.
  std::vector<std::string> warnings{};
};

/// Throws InputError if the file can be read in two ways, or has a format that is not read.
EdgeLayout find_edge_layout(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds,
                            const Reading& reading);

/// Returns the first lines that are not comments, without their attributes, and passes on the comments above them.
std::vector<std::string_view> sample_of(const GraphText& file, const io::TextLayout& given,
                                        const std::function<void(std::string_view)>& read_comment);

/// Goes by the rules and by the file's extension.
Holds holds_of(const TextSplit& split, const EdgeRules& rules);

}  // namespace bsp::graph
