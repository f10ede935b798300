#include "edge_parser.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace bsp::graph {
namespace {

using io::delimited::Field;
using Kind = Field::Kind;

/// Excel saves 123456789012 as 1.23457E+11.
bool is_rounded(std::string_view field, VertexId id) {
  const std::size_t exponent = field.find_first_of("eE");
  return id >= 100'000'000'000 && field.find('.') < exponent && exponent <= fmt::formatted_size("{}", id);
}

/// Takes some digits with no zero in front, and the separator after them unless the line ends there.
bool take_plain_id(std::string_view& rest, char separator, VertexId& id) {
  id = 0;
  std::size_t size = 0;
  for (; size < std::min<std::size_t>(rest.size(), 19) && rest[size] >= '0' && rest[size] <= '9'; ++size)
    id = 10 * id + (rest[size] - '0');
  if (size == 0 || (size > 1 && rest.front() == '0') || (size != rest.size() && rest[size] != separator)) return false;
  rest.remove_prefix(std::min(size + 1, rest.size()));
  return true;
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

EdgeParser::EdgeParser(const TextSplit& split, const EdgeRules& rules, Holds holds)
    : split_(&split),
      file_(split),
      rules_(rules),
      holds_(holds),
      layout_(find_edge_layout(file_, split.layout, rules, holds)) {
  if (layout_.market) holds_ = Holds::edges;
}

std::size_t EdgeParser::parse(EdgeSink& sink) {
  const bool may_be_plain =
      layout_.source == 0 && layout_.target == 1 && layout_.width == (layout_.weight == 2 ? 3 : 2) &&
      (layout_.width == 2 || (layout_.dialect.decimal != ',' && layout_.dialect.separator != ';'));
  std::size_t count = 0;
  for (io::LineCursor lines(file_.text, intersection(split_->bytes, {layout_.start, file_.text.size()}));
       const auto line = lines.next();) {
    if (!has_content(*line) && !is_labelled_edge(*line)) continue;
    ++count;
    if (holds_ != Holds::edges) {
      parse_list(*line, sink);
    } else if (!may_be_plain || !parse_plain_edge(*line, sink)) {
      parse_edge(*line, sink);
    }
  }
  return count;
}

bool EdgeParser::is_labelled_edge(std::string_view line) {
  if (holds_ != Holds::edges || layout_.source == 0 || layout_.target == 0) return false;
  line_.read(line, layout_.dialect);
  const auto is_id = [&](std::size_t column) {
    return column < line_.fields.size() && line_.fields[column].kind == Kind::number;
  };
  return line_.fields.size() == layout_.width && is_id(layout_.source) && is_id(layout_.target);
}

bool EdgeParser::parse_plain_edge(std::string_view line, EdgeSink& sink) const {
  std::string_view rest = line;
  VertexId source = 0;
  VertexId target = 0;
  double weight = 1;
  if (!take_plain_id(rest, layout_.dialect.separator, source) ||
      !take_plain_id(rest, layout_.dialect.separator, target))
    return false;
  if (rest.empty() != (layout_.width == 2)) return false;
  if (!rest.empty() && rules_.weighted) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), weight);
    if (error != std::errc{} || end != rest.data() + rest.size() || !rules_.allows(weight)) return false;
  } else if (!std::ranges::all_of(rest, [](char letter) { return letter >= '-' && letter <= '9'; })) {
    return false;
  }
  add_edge(line, source, target, weight, sink);
  return true;
}

void EdgeParser::parse_edge(std::string_view line, EdgeSink& sink) {
  line_.read(line, layout_.dialect);
  const VertexId source = id_in(line, layout_.source);
  const VertexId target = id_in(line, layout_.target);
  // A column that is not read may be empty in some lines, but among blanks another width means another format.
  const bool has_blanks = layout_.dialect.separator == ' ';
  const std::size_t width = line_.fields.size();
  if (width != layout_.width && (has_blanks || width > layout_.most_fields)) {
    file_.refuse(line,
                 fmt::format("it has {} fields, and not {}{}", width, layout_.width,
                             layout_.market ? "" : " like the first edge; for adjacency lists, give --adjacency"));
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
  line_.read(line, layout_.dialect);
  if (line_.fields.size() <= layout_.source) file_.refuse(line, "a vertex is missing");
  std::optional<VertexId> vertex;
  const auto add = [&](const Field& field) {
    if (vertex && holds_ == Holds::vertices) return;
    const VertexId id = id_of(field);
    if (vertex) return add_edge(line, *vertex, id, 1, sink);
    sink.vertex(vertex.emplace(id));
  };
  for (const Field& field : std::span(line_.fields).subspan(layout_.source)) {
    if (field.kind != Kind::text) {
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
  const auto& market = layout_.market;
  if (market && (source - 1 >= market->shape.rows || target - 1 >= market->shape.cols))
    file_.refuse(line,
                 fmt::format("the entry lies outside a matrix of {} x {}", market->shape.rows, market->shape.cols));
  sink.edge(source, target, weight);
  if (!layout_.is_symmetric || source == target || rules_.undirected) return;
  const bool is_skew = market && market->symmetry == io::MarketHeader::Symmetry::skew;
  sink.edge(target, source, is_skew ? -weight : weight);  // NOLINT(*-suspicious-call-argument)
}

VertexId EdgeParser::id_in(std::string_view line, std::size_t column) {
  if (column >= line_.fields.size()) file_.refuse(line, "a vertex is missing");
  return id_of(line_.fields[column]);
}

VertexId EdgeParser::id_of(const Field& field) {
  const std::string_view text = field.text;
  if (field.kind == Kind::empty) file_.refuse(text.data() == nullptr ? file_.text : text, "a field is empty");
  VertexId id = 0;
  const bool has_thousands =
      layout_.dialect.decimal && io::delimited::is_grouped(text, layout_.dialect.decimal == ',' ? '.' : ',');
  if (has_thousands && field.value >= 0 && field.value < 0x1p53) return static_cast<VertexId>(field.value);
  if (!TextCodec<VertexId>::parse(text, id)) {
    file_.refuse(text, is_not(text, "a vertex id: a whole number from 0 to 2^64 - 1"));
  }
  if (is_rounded(text, id))
    file_.refuse(text, fmt::format("{:?} has lost digits, as a long id does in a spreadsheet", text));
  if (padded_id_.empty() && text.size() > 1 && text.front() == '0' && field.is_whole()) padded_id_ = text;
  return id;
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
