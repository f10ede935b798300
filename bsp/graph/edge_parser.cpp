#include "edge_parser.hpp"

#include <algorithm>
#include <cmath>

#include "name_table.hpp"
#include "named_lines.hpp"
#include "plain_lines.hpp"

namespace bsp::graph {
namespace {

using io::delimited::Field;
using Kind = Field::Kind;

/// Excel saves 123456789012 as 1.23457E+11.
bool is_rounded(std::string_view field, VertexId id) {
  const std::size_t exponent = field.find_first_of("eE");
  return id >= 100'000'000'000 && field.find('.') < exponent && exponent <= fmt::formatted_size("{}", id);
}

/// Returns the value under 'weight' in a dictionary as Python prints one, such as {'weight': np.float64(1.5)}.
std::optional<std::string_view> weight_attribute(std::string_view dictionary) {
  constexpr std::string_view key = "'weight':";
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < dictionary.size(); ++at) {
    const char letter = dictionary[at];
    if (quote != 0) {
      if (letter == '\\') ++at;
      if (letter == quote) quote = 0;
    } else if (depth == 1 && dictionary.substr(at).starts_with(key)) {
      std::string_view value = dictionary.substr(at + key.size());
      value = value.substr(0, value.find_first_of(",})"));
      return value.substr(value.find('(') + 1);
    } else if (letter == '\'' || letter == '"') {
      quote = letter;
    } else {
      depth += static_cast<int>(letter == '{') - static_cast<int>(letter == '}');
    }
  }
  return std::nullopt;
}

}  // namespace

EdgeParser::EdgeParser(const TextSplit& split, const EdgeRules& rules, Holds holds, const Reading& reading)
    : split_(&split),
      file_(split),
      rules_(rules),
      holds_(holds),
      reading_(reading),
      layout_(find_edge_layout(file_, split.layout, rules, holds, reading)) {
  if (layout_.counts) holds_ = Holds::edges;
}

std::size_t EdgeParser::parse(EdgeSink& sink) {
  if (layout_.counts && layout_.counts->format == Counts::Format::metis) return parse_metis(sink);
  const Range bytes = intersection(split_->bytes, {layout_.start, file_.text.size()});
  io::LineCursor lines(file_.text, bytes);
  std::size_t count = 0;
  const bool may_be_plain =
      holds_ == Holds::edges && reading_.kind == IdKind::numbers && layout_.source == 0 && layout_.target == 1 &&
      layout_.width == (layout_.weight == 2 ? 3 : 2) &&
      (layout_.width == 2 || (layout_.dialect.decimal != ',' && layout_.dialect.separator != ';'));
  if (!may_be_plain) {
    while (const auto line = lines.next()) count += parse_line(*line, sink) ? 1 : 0;
    return count;
  }
  const std::string_view text = file_.text;
  const PlainLines plain(text, layout_.dialect.separator, layout_.width == 3, rules_);
  const bool is_as_given = !layout_.counts && !layout_.is_symmetric;
  for (std::size_t position = lines.position(); position < bytes.end;) {
    const std::string_view rest(text.data() + position, text.size() - position);
    if (PlainLines::Edge edge; plain.take(position, edge)) [[likely]] {
      ++count;
      is_as_given ? sink.edge(edge.source, edge.target, edge.weight)
                  : add_edge(rest, edge.source, edge.target, edge.weight, sink);
      continue;
    }
    // The LF of a CRLF is then an empty line.
    const std::string_view line(
        rest.begin(), std::ranges::find_if(rest, [](char letter) { return letter == '\n' || letter == '\r'; }));
    count += parse_line(line, sink) ? 1 : 0;
    position += line.size() + 1;
  }
  return count;
}

bool EdgeParser::parse_line(std::string_view line, EdgeSink& sink) {
  if (!has_content(line) && !is_labelled_edge(line) && !is_about_hashtag(line)) return false;
  if (layout_.counts && layout_.counts->format == Counts::Format::dimacs && !is_dimacs_edge(line)) return false;
  if (holds_ == Holds::edges) {
    parse_edge(line, sink);
  } else if (holds_ == Holds::values) {
    parse_value(line, sink);
  } else {
    parse_list(line, sink);
  }
  return true;
}

bool EdgeParser::is_labelled_edge(std::string_view line) {
  if (holds_ != Holds::edges || layout_.counts || layout_.source == 0 || layout_.target == 0) return false;
  line_.read(line, layout_.dialect);
  const auto is_id = [&](std::size_t column) {
    const Kind kind = column < line_.fields.size() ? line_.fields[column].kind : Kind::empty;
    return reading_.kind == IdKind::text ? kind != Kind::empty : kind == Kind::number;
  };
  return line_.fields.size() == layout_.width && is_id(layout_.source) && is_id(layout_.target);
}

bool EdgeParser::is_about_hashtag(std::string_view line) const {
  if (reading_.kind != IdKind::text || layout_.has_two_sides || !may_start_with_name(line, layout_, holds_))
    return false;
  // Nobody puts a comment with the shape of an edge below the header of a table.
  if (reading_.is_text_by_flag || (!layout_.header.empty() && layout_.dialect.separator != ' ')) return true;
  file_.refuse(line,
               "this line may be a comment or about a vertex; --ids text takes it for a vertex, and a comment "
               "needs a blank after its mark");
}

bool EdgeParser::is_dimacs_edge(std::string_view line) const {
  if (is_dimacs_comment(line) || line.starts_with("n ")) return false;
  const std::string_view letter = layout_.is_symmetric ? "e" : "a";
  if (line.substr(0, line.find_first_of(" \t")) != letter)
    file_.refuse(line, fmt::format("in this DIMACS file, an edge starts with {:?}", letter));
  return true;
}

/// Line i lists the neighbours of vertex i, so a split must count the lines above it.
std::size_t EdgeParser::parse_metis(EdgeSink& sink) {
  const auto is_comment = [](std::string_view line) { return line.starts_with('%'); };
  VertexId vertex = 0;
  for (io::LineCursor above(file_.text,
                            intersection(Range{0, split_->bytes.begin}, {layout_.start, file_.text.size()}));
       const auto line = above.next();)
    vertex += is_comment(*line) ? 0 : 1;
  const std::size_t step = layout_.weight ? 2 : 1;
  std::size_t count = 0;
  for (io::LineCursor lines(file_.text, intersection(split_->bytes, {layout_.start, file_.text.size()}));
       const auto line = lines.next();) {
    if (is_comment(*line)) continue;
    ++vertex;
    line_.read(*line, layout_.dialect);
    const std::vector<Field>& fields = line_.fields;
    if (!fields.empty() && (fields.size() < layout_.source || (fields.size() - layout_.source) % step != 0))
      file_.refuse(*line, "a weight is missing, of those that the first line promises");
    for (std::size_t at = layout_.source; at < fields.size(); at += step, ++count) {
      const VertexId neighbour = id_of(fields[at]);
      const double weight = layout_.weight && rules_.weighted ? weight_of(fields[at + 1]) : 1;
      // The file lists each edge from both ends.
      if (!rules_.undirected || vertex <= neighbour || neighbour == 0 || vertex > layout_.counts->shape.rows)
        add_edge(*line, vertex, neighbour, weight, sink);
    }
  }
  return count;
}

/// Among names, a # after a blank starts a name if the line would otherwise be too short.
void EdgeParser::read_fields(std::string_view line) {
  line_.read(line, layout_.dialect);
  if (reading_.kind != IdKind::text) return;
  if (holds_ == Holds::edges && line == layout_.header)
    file_.refuse(line, "the header stands here again, as if two files had been joined");
  const bool is_cut = holds_ == Holds::neighbours ? reading_.is_text_by_flag : line_.fields.size() < layout_.width;
  if (!is_cut || line.find('#') == std::string_view::npos) return;
  std::string masked(line);
  std::ranges::replace(masked, '#', '_');
  line_.read(masked, layout_.dialect);
  const auto in_line = [&](std::string_view part) {
    return part.empty() ? line.substr(0, 0)
                        : line.substr(static_cast<std::size_t>(part.data() - masked.data()), part.size());
  };
  for (Field& field : line_.fields) field.text = in_line(field.text);
  line_.attributes = in_line(line_.attributes);
}

void EdgeParser::parse_value(std::string_view line, EdgeSink& sink) {
  read_fields(line);
  if (line_.fields.size() != layout_.width)
    file_.refuse(line, fmt::format("it has {} fields, and not {} like the first", line_.fields.size(), layout_.width));
  const VertexId vertex = id_in(line, layout_.source);
  sink.edge(vertex, vertex, layout_.weight ? weight_of(line_.fields[*layout_.weight]) : 1);
}

void EdgeParser::parse_edge(std::string_view line, EdgeSink& sink) {
  read_fields(line);
  const VertexId source = id_in(line, layout_.source);
  const VertexId target = id_in(line, layout_.target);
  // A column that is not read may be empty in some lines, but among blanks another width means another format.
  const bool has_blanks = layout_.dialect.separator == ' ';
  const std::size_t width = line_.fields.size();
  if (reading_.kind == IdKind::text && has_blanks && width > 2 && !line_.attributes.empty() &&
      split_->layout.columns.empty())
    file_.refuse(line, "a name seems to have a blank in it; save the edges with commas or tabs between the names");
  if (width != layout_.width && (has_blanks || width > layout_.most_fields)) {
    file_.refuse(line,
                 fmt::format("it has {} fields, and not {}{}", width, layout_.width,
                             layout_.counts ? "" : " like the first edge; for adjacency lists, give --adjacency"));
  }
  double weight = 1;
  if (const auto attribute = weight_attribute(line_.attributes)) {
    has_weight_attributes_ = true;
    if (rules_.weighted) weight = weight_of(io::delimited::split_fields(*attribute, {',', '.'}).front());
  } else if (layout_.weight && rules_.weighted) {
    const bool is_given = *layout_.weight < width && line_.fields[*layout_.weight].kind != Kind::empty;
    if (is_given == layout_.has_empty_weights)
      file_.refuse(line, is_given ? "it has a weight, and the first edge has none" : "its weight is empty");
    if (is_given) weight = weight_of(line_.fields[*layout_.weight]);
  }
  add_edge(line, source, target, weight, sink);
}

/// Blanks part the ids of a list whatever else does, as in Hadoop's `vertex<tab>one two`.
void EdgeParser::parse_list(std::string_view line, EdgeSink& sink) {
  read_fields(line);
  if (line_.fields.size() <= layout_.source) file_.refuse(line, "a vertex is missing");
  std::optional<VertexId> vertex;
  const auto add = [&](const Field& field) {
    if (vertex && holds_ == Holds::vertices) return;
    const VertexId id = id_of(field);
    if (vertex) return add_edge(line, *vertex, id, 1, sink);
    sink.vertex(vertex.emplace(id));
  };
  for (const Field& field : std::span(line_.fields).subspan(layout_.source)) {
    if (reading_.kind == IdKind::text && !field.quoted && holds_ == Holds::neighbours) {
      const bool has_blank = field.text.find(' ') != std::string_view::npos;
      if (vertex && has_blank && layout_.dialect.separator == '\t' && line_.fields.size() == 2)
        file_.refuse(line, "this may be one neighbour or several; put a name in quotes, or give --separator space");
      Field name = field;
      if (!vertex && layout_.dialect.separator == ' ' && name.text.ends_with(':')) name.text.remove_suffix(1);
      if (name.text != ":") add(name);
      continue;
    }
    if (field.kind != Kind::text || reading_.kind == IdKind::text) {
      add(field);
      continue;
    }
    for (const Field& word : io::delimited::split_fields(field.text, {' '})) {
      if (word.text != ":") add(word);
    }
  }
}

void EdgeParser::add_edge(std::string_view line, VertexId source, VertexId target, double weight,
                          EdgeSink& sink) const {
  const auto& counts = layout_.counts;
  if (counts && (source - 1 >= counts->shape.rows || target - 1 >= counts->shape.cols)) {
    file_.refuse(line,
                 counts->format == Counts::Format::market
                     ? fmt::format("the entry lies outside a matrix of {} x {}", counts->shape.rows, counts->shape.cols)
                     : fmt::format("the edge leaves the vertices 1 to {}", counts->shape.rows));
  }
  sink.edge(source, target, weight);
  if (!layout_.is_symmetric || source == target || rules_.undirected) return;
  const bool is_skew = counts && counts->is_skew;
  sink.edge(target, source, is_skew ? -weight : weight);  // NOLINT(*-suspicious-call-argument)
}

VertexId EdgeParser::id_in(std::string_view line, std::size_t column) {
  if (column >= line_.fields.size()) file_.refuse(line, "a vertex is missing");
  return id_of(line_.fields[column], !layout_.has_two_sides ? "" : column == layout_.source ? "left:" : "right:");
}

VertexId EdgeParser::id_of_name(const Field& field, std::string_view side) {
  if (field.kind == Kind::missing && !field.quoted && warning_.empty())
    warning_ = fmt::format("took {:?} as the name of a vertex, and not as a missing value", field.text);
  if (side.empty() && !field.quoted) return reading_.names->intern(field.text);
  // The tokenizer trims a field even within its quotes, but there blanks belong to the name.
  const auto start = static_cast<std::size_t>(field.text.data() - file_.text.data());
  std::string_view text = field.text;
  if (field.quoted) {
    const std::size_t open = file_.text.rfind('"', start - 1) + 1;
    text = file_.text.substr(open, file_.text.find('"', start + text.size()) - open);
  }
  name_ = side;
  for (std::size_t at = 0; at < text.size(); at += field.quoted && text[at] == '"' ? 2 : 1) name_ += text[at];
  return reading_.names->intern(name_);
}

VertexId EdgeParser::id_of(const Field& field, std::string_view side) {
  const std::string_view text = field.text;
  if (field.kind == Kind::empty) file_.refuse(text.data() == nullptr ? file_.text : text, "a field is empty");
  if (reading_.kind == IdKind::text) return id_of_name(field, side);
  const bool is_signed = reading_.kind == IdKind::signed_numbers;
  const bool has_thousands =
      layout_.dialect.decimal && io::delimited::is_grouped(text, layout_.dialect.decimal == ',' ? '.' : ',');
  VertexId id = 0;
  std::int64_t number = 0;
  if (has_thousands && std::abs(field.value) < 0x1p53) {
    number = static_cast<std::int64_t>(field.value);
    id = static_cast<VertexId>(std::abs(number));
  } else if (is_signed || !TextCodec<VertexId>::parse(text, id)) {
    if (!TextCodec<std::int64_t>::parse(text, number)) refuse_id(text);
    id = number < 0 ? -static_cast<VertexId>(number) : static_cast<VertexId>(number);
  }
  if (number < 0 && !is_signed) {
    if (reading_.may_turn_signed && !layout_.counts) throw NegativeId();
    refuse_id(text);
  }
  if (is_rounded(text, id))
    file_.refuse(text, fmt::format("{:?} has lost digits, as a long id does in a spreadsheet", text));
  // A postcode, a telephone number and a hash may each have another spelling of the same number beside it.
  const bool has_exponent = text.find_first_of("eE") != std::string_view::npos &&
                            text.find_first_of(".,") == std::string_view::npos &&
                            text.find('+') == std::string_view::npos;
  if (warning_.empty() &&
      (text.front() == '+' || has_exponent || (text.size() > 1 && text.front() == '0' && field.is_whole()))) {
    warning_ = fmt::format("ids are numbers, so {:?} is the same vertex as \"{}{}\"{}", text, number < 0 ? "-" : "", id,
                           reading_.has_flags ? "; --ids text keeps them apart" : "");
  }
  return is_signed ? id_of_signed(number) : id;
}

void EdgeParser::refuse_id(std::string_view text) const {
  const std::string cause = is_not(text, reading_.kind == IdKind::signed_numbers
                                             ? "a vertex id beside negative ones: a whole number from -2^63 to 2^63 - 1"
                                             : "a vertex id: a whole number from 0 to 2^64 - 1");
  file_.refuse(text, cause + (reading_.has_flags && !layout_.counts ? "; --ids text reads names" : ""));
}

double EdgeParser::weight_of(const Field& field) const {
  const io::delimited::Dialect& dialect = layout_.dialect;
  if (field.kind != Kind::number) refuse_weight(field, "a weight");
  // Semicolons are the choice of those who write decimal commas.
  if (!dialect.decimal && dialect.separator != ';' && field.text.find(',') != std::string_view::npos)
    refuse_weight(field, "a weight; for decimal commas, give --decimal ,");
  if (!rules_.allows(field.value)) refuse_weight(field, rules_.expected_of(field.value));
  return field.value;
}

void EdgeParser::refuse_weight(const Field& field, std::string_view expected) const {
  file_.refuse(field.text, is_not(field.text, expected));
}

}  // namespace bsp::graph
