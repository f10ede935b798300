#include "edge_parser.hpp"

#include <cctype>

namespace bsp::graph {

namespace {

using Symmetry = io::MarketHeader::Symmetry;

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

bool has_content(std::string_view line) {
  if (!line.empty() && line.front() >= '0' && line.front() <= '9') return true;
  const std::size_t first = line.find_first_not_of(" \t,;|");
  return first != std::string_view::npos && line[first] != '#' && line[first] != '%';
}

/// What ends the first field, if that is not a blank.
char separator_of(std::string_view line) {
  const std::size_t end = line.find_first_of(" \t,;|", line.find_first_not_of(" \t"));
  const std::size_t next = line.find_first_not_of(" \t", end);
  return next != std::string_view::npos && std::string_view(",;|:").find(line[next]) != std::string_view::npos
             ? line[next]
             : ' ';
}

/// Excel's errors, such as #N/A and #DIV/0!, are fields.
bool starts_comment(std::string_view field) {
  return field.starts_with('#') && field != "#N/A" && !field.ends_with('!') && !field.ends_with('?');
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view known) {
    return std::ranges::equal(name, known, {}, [](unsigned char letter) { return std::tolower(letter); });
  });
}

/// Excel saves 123456789012 as 1.23457E+11.
bool is_rounded(std::string_view field, VertexId id) {
  const std::size_t exponent = field.find_first_of("eE");
  return id >= 100'000'000'000 && field.find('.') < exponent && exponent <= fmt::formatted_size("{}", id);
}

}  // namespace

EdgeParser::EdgeParser(const TextSplit& split, EdgeRules rules, Holds holds)
    : split_(&split), text_(split.text.data(), split.text.size()), rules_(rules), holds_(holds) {
  if (holds == Holds::vertices || !io::MarketHeader::starts(text_)) {
    find_first_line();
    return;
  }
  market_.emplace(text_, split.name);
  if (!market_->coordinate) throw InputError(split.name, "is a dense array, and only a coordinate file lists edges");
  holds_ = Holds::edges;
  start_ = market_->body;
  fields_ = market_->pattern ? 2 : 3;
}

void EdgeParser::find_first_line() {
  constexpr std::size_t most_titles = 8;
  const io::TextLayout& given = split_->layout;
  start_ = text_.size();
  std::vector<std::string_view> titles;
  for (io::LineCursor lines(text_, {0, text_.size()}, given.skipped_lines); const auto line = lines.next();) {
    if (!has_content(*line)) continue;
    separator_ = given.separator.value_or(separator_of(*line));
    const bool has_empty_corner = line->starts_with(',') || line->starts_with(';') || line->starts_with("\"\"");
    if (has_empty_corner && given.label_column != true) {
      refuse(*line, "the header leaves the first column unnamed, so it numbers the rows; give --label-column yes");
    }
    if (given.header_row != false &&
        (has_empty_corner || (given.header_row == true && titles.empty()) || is_title(*line))) {
      titles.push_back(*line);
      notes_.push_back(fmt::format("took {:?} as a header", line->substr(0, 80)));
      if (titles.size() > most_titles) break;
      continue;
    }
    start_ = static_cast<std::size_t>(line->data() - text_.data());
    fields_ = count_fields(without_label(*line));
    if (holds_ == Holds::edges) question_first_edge(*line, titles.empty() ? "" : titles.back());
    return;
  }
  if (titles.size() > 1) take_id(titles.front());  // Its vertices have names.
}

/// A line with a number in place of one of its ids may be an edge with a mistake, which must be reported.
bool EdgeParser::is_title(std::string_view line) const {
  const auto is_number = [](std::string_view field) {
    double number = 0;
    return TextCodec<double>::parse(field, number);
  };
  line = without_label(line);
  if (is_number(take_field(line))) return false;
  if (!is_number(take_field(line))) return true;
  const std::string_view third = take_field(line);
  return !third.empty() && !is_number(third);
}

/// R and pandas number the rows or the columns by default.
void EdgeParser::question_first_edge(std::string_view line, std::string_view header) {
  const io::TextLayout& given = split_->layout;
  if (!given.header_row && header.empty() && (line == "0,1" || line == "0,1,2")) {
    notes_.push_back(fmt::format("read {:?} as an edge; if it numbers the columns, give --header-row yes", line));
  }
  if (std::string_view names = without_label(header);
      count_fields(names) == fields_ &&
      (is_one_of(take_field(names), {"target", "to", "dst", "destination", "weight"}) ||
       is_one_of(take_field(names), {"source", "from", "src", "weight"}))) {
    refuse(header, "the columns must come in the order source, target, weight");
  }
  if (given.label_column || fields_ < 3 || count_fields(header) + 1 != fields_) return;
  if (const std::string_view first = take_field(line); first == "0" || first == "1") {
    refuse(header,
           "the header has one field fewer than the edges, whose first may be the row's number; give --label-column "
           "yes or no");
  }
}

std::string_view EdgeParser::without_label(std::string_view line) const {
  if (split_->layout.label_column != true || market_) return line;
  if (separator_ != ' ' && line.starts_with(separator_)) return line.substr(1);  // The label is empty.
  take_field(line);
  return line;
}

std::size_t EdgeParser::count_fields(std::string_view line) const {
  std::size_t count = 0;
  while (!take_field(line).empty()) ++count;
  return count;
}

std::string_view EdgeParser::take_field(std::string_view& rest) const {
  std::size_t begin = 0;
  while (begin < rest.size() && is_blank(rest[begin])) ++begin;
  std::size_t end = begin;
  while (end < rest.size() && !is_blank(rest[end]) && rest[end] != separator_) ++end;
  std::string_view field = rest.substr(begin, end - begin);
  if (starts_comment(field)) return rest = field.substr(0, 0);
  while (end < rest.size() && is_blank(rest[end])) ++end;
  rest.remove_prefix(end + (end < rest.size() && rest[end] == separator_ ? 1 : 0));
  if (field.empty() && has_content(rest)) refuse(field, "a field is empty");
  if (field.size() > 2 && field.front() == '"' && field.back() == '"') field = field.substr(1, field.size() - 2);
  return field;
}

VertexId EdgeParser::take_id(std::string_view& rest) const {
  VertexId id = 0;
  // Nearly every field is a few digits and one separator.
  std::size_t size = 0;
  for (; size < std::min<std::size_t>(rest.size(), 19) && rest[size] >= '0' && rest[size] <= '9'; ++size)
    id = 10 * id + (rest[size] - '0');
  if (size != 0 && (size == rest.size() || rest[size] == separator_ || (separator_ == ' ' && rest[size] == '\t'))) {
    rest.remove_prefix(std::min(size + 1, rest.size()));
    return id;
  }
  const std::string_view field = take_field(rest);
  if (field.empty()) refuse(field, "a vertex is missing");
  if (TextCodec<VertexId>::parse(field, id)) {
    if (is_rounded(field, id))
      refuse(field, fmt::format("{:?} has lost digits, as a long id does in a spreadsheet", field));
    return id;
  }
  const bool is_first_line = io::line_number(text_, field) == io::line_number(text_, text_.substr(start_));
  refuse(field, bsp::detail::is_not(field, "a vertex id: a whole number from 0 to 2^64 - 1") +
                    (is_first_line ? "; --skip-lines passes over a title" : ""));
}

double EdgeParser::weight(std::string_view field) const {
  double value = 0;
  if (!TextCodec<double>::parse(field, value)) {
    std::string with_point(field);
    std::ranges::replace(with_point, ',', '.');
    if (split_->layout.decimal.value_or(separator_ == ';' ? ',' : '.') != ',' ||
        !TextCodec<double>::parse(with_point, value))
      refuse(field, bsp::detail::is_not(field, "a weight") +
                        (with_point == field ? "" : "; for decimal commas, give --decimal ,"));
  }
  if (rules_.whole_weights && (value != std::trunc(value) || std::abs(value) > 0x1p53))
    refuse(field, bsp::detail::is_not(field, "a whole number"));
  if (const auto& bounds = rules_.weight_bounds;
      bounds && (std::isnan(value) || value < bounds->first || value > bounds->second)) {
    refuse(field, bsp::detail::is_not(field, fmt::format("a weight from {} to {}", bounds->first, bounds->second)));
  }
  return value;
}

void EdgeParser::parse_edge(std::string_view line, EdgeSink& sink) const {
  std::string_view rest = line;
  const VertexId source = take_id(rest);
  const VertexId target = take_id(rest);
  double value = 1;
  std::size_t fields = 2;
  for (std::string_view field; !rest.empty() && !(field = take_field(rest)).empty(); ++fields) {
    if (fields == 2 && rules_.weighted) value = weight(field);
  }
  if (fields != fields_) {
    refuse(line, fmt::format("it has {} fields, and not {}{}", fields, fields_,
                             market_ ? "" : " like the first edge; for adjacency lists, give --adjacency"));
  }
  if (market_ && (source - 1 >= market_->shape.rows || target - 1 >= market_->shape.cols)) {
    refuse(line, fmt::format("the entry lies outside a matrix of {} x {}", market_->shape.rows, market_->shape.cols));
  }
  sink.edge(source, target, value);
  if (market_ && market_->symmetry != Symmetry::general && source != target && !rules_.undirected) {
    sink.edge(target, source,
              market_->symmetry == Symmetry::skew ? -value : value);  // NOLINT(*-suspicious-call-argument)
  }
}

std::size_t EdgeParser::parse(EdgeSink& sink) const {
  std::size_t count = 0;
  for (io::LineCursor lines(text_, intersection(split_->bytes, {start_, text_.size()})); auto line = lines.next();) {
    if (!has_content(*line)) continue;
    ++count;
    line = without_label(*line);
    if (holds_ == Holds::edges) {
      parse_edge(*line, sink);
      continue;
    }
    const VertexId vertex = take_id(*line);
    sink.vertex(vertex);
    while (holds_ == Holds::neighbours && has_content(*line)) sink.edge(vertex, take_id(*line), 1);
  }
  return count;
}

void EdgeParser::refuse(std::string_view part, const std::string& cause) const {
  throw InputError(fmt::format("{}:{}: {}", split_->name, io::line_number(text_, part), cause));
}

}  // namespace bsp::graph
