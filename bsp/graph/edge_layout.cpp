#include "edge_layout.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include <bsp/io/market_header.hpp>

#include "column_roles.hpp"
#include "counted_formats.hpp"
#include "named_lines.hpp"
#include "other_formats.hpp"

namespace bsp::graph {
namespace {

using io::delimited::Field;
using Kind = Field::Kind;

io::TextLayout as_typed(io::TextLayout given, const Reading& reading) {
  if (!reading.is_typed) return given;
  return {.separator = ',', .decimal = '.', .header_row = true, .label_column = false, .columns = given.columns};
}

class Finder {
 public:
  Finder(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds,
         const Reading& reading)
      : file_(file), given_(as_typed(given, reading)), rules_(rules), holds_(holds), reading_(reading) {
    lines_ = sample_of(file, given_, [&](std::string_view line) {
      if (lists_edges()) read_comment(line);
    });
    // A file of hashtags may seem to be all comments.
    if (lines_.empty() && reading.kind == IdKind::text) sample_hashtags();
    layout_.start = file.text.size();
    if (lines_.empty()) return;
    layout_.dialect = has_names() ? find_dialect_of_names(file, lines_, given_, holds, reading)
                                  : io::delimited::find_dialect(lines_, given_, file.name);
    layout_.dialect.single_blanks = false;
    if (!find_first_edge()) return;
    if (lists_edges() && !has_names() && titles_.empty() && !given_.header_row && !given_.label_column) {
      if (layout_.has_two_sides || !is_metis_beyond_doubt(file_, lines_, layout_.dialect, holds_)) {
        question_first_line();
      } else {
        layout_ = metis_layout(file, given);
        return;
      }
    }
    find_columns();
    if (holds == Holds::edges) note_doubts();
    if (holds == Holds::vertices && has_names() && !reading.is_text_by_flag) question_numbered_vertices();
  }

  EdgeLayout take() { return std::move(layout_); }

 private:
  [[nodiscard]] bool lists_edges() const { return holds_ == Holds::edges || holds_ == Holds::neighbours; }
  [[nodiscard]] bool has_names() const { return reading_.kind == IdKind::text && !layout_.has_two_sides; }

  void sample_hashtags() {
    io::LineCursor lines(file_.text, {0, file_.text.size()}, given_.skipped_lines);
    for (std::optional<std::string_view> line; lines_.size() < 50 && (line = lines.next());) {
      if (may_start_with_name(*line, layout_, Holds::neighbours)) lines_.push_back(*line);
    }
  }

  /// KONECT and SNAP say in a comment what kind of graph a file holds.
  void read_comment(std::string_view line) {
    if (says_bipartite(line)) {
      if (reading_.kind != IdKind::text) {
        file_.refuse(line, fmt::format("\"% bip\" says that the two columns number their vertices apart, so its ids "
                                       "must be text; --skip-lines {} takes equal numbers for one vertex",
                                       io::line_number(file_.text, line)));
      }
      layout_.has_two_sides = true;
      layout_.notes.emplace_back("it is bipartite, so its vertices are called left:1 and right:1 and so on");
    }
    if (line != "% sym" && !line.starts_with("% sym ") && !line.starts_with("# Undirected graph")) return;
    layout_.is_symmetric = true;
    if (!rules_.undirected)
      layout_.notes.push_back(fmt::format("every edge goes both ways, since it says {:?}", line.substr(0, 40)));
  }

  [[nodiscard]] std::vector<Field> fields_of(std::string_view line) const {
    EdgeFields split;
    split.read(line, layout_.dialect);
    return std::move(split.fields);
  }

  /// A line with a number in place of one of its ids may be an edge with a mistake, which must be reported.
  [[nodiscard]] bool is_title(std::string_view line) const {
    const std::vector<Field> fields = fields_of(line);
    const std::vector<Field> last = fields_of(lines_.back());
    if (fields.size() > 1 && fields[0].kind == Kind::empty && !last.empty() && last[0].kind != Kind::empty) return true;
    const auto is_number = [](const Field& field) { return field.kind == Kind::number; };
    const auto ends = std::span(fields).subspan(
        given_.label_column == true && fields.size() == last.size() && !fields.empty() ? 1 : 0);
    if (fields.size() != last.size())
      return !ends.empty() && !is_number(ends[0]) && (ends.size() != 2 || !is_number(ends[1]) || last.size() != 2);
    return std::ranges::none_of(ends, is_number) ||
           (!is_number(ends[0]) && ends.size() > 2 && !is_number(ends[2]) && is_number(last[2]));
  }

  /// Returns false if the file has no edge.
  bool find_first_edge() {
    std::size_t first = 0;
    if (reading_.is_typed) {
      first = 1;
    } else if (has_names()) {
      first = count_titles_among_names(file_, lines_, given_, holds_, reading_, layout_);
    } else {
      while (given_.header_row != false && first < lines_.size() && is_title(lines_[first])) ++first;
      if (given_.header_row == true && first == 0) ++first;
    }
    titles_ = std::span(lines_).first(first);
    if (first > 1 && !has_names()) question_titles();
    for (const std::string_view title : titles_.first(reading_.is_typed ? 0 : first))
      layout_.notes.push_back(fmt::format("took {:?} as a header", title.substr(0, 80)));
    if (first != 0) layout_.header = titles_.back();
    if (first == lines_.size()) return false;
    first_edge_ = fields_of(lines_[first]);
    // The lines between the header and this edge look like comments, but their labels may only start with #.
    io::LineCursor lines(file_.text, {0, file_.text.size()},
                         first == 0 ? given_.skipped_lines : io::line_number(file_.text, titles_.back()));
    layout_.start = lines.position();
    layout_.width = first_edge_.size();
    // Among names, a title may stand right above the edges.
    if (first != 0 && (!has_names() || holds_ != Holds::edges || fields_of(titles_.back()).size() > 1))
      names_ = fields_of(titles_.back());
    return true;
  }

  /// Several lines of words, as wide as the rest, are edges between named vertices unless the last names its columns.
  void question_titles() const {
    const std::vector<Field> names = fields_of(titles_.back());
    const bool has_edges = titles_.size() != lines_.size();
    if (has_edges &&
        std::ranges::any_of(names, [](const Field& name) { return role_named(name.text) != Role::unknown; }))
      return;
    if (has_edges && (names.size() != fields_of(lines_.back()).size() ||
                      names.size() != fields_of(titles_[titles_.size() - 2]).size()))
      return;
    const std::string_view line = has_edges ? titles_.back() : titles_.front();
    const std::vector<Field> fields = fields_of(line);
    file_.refuse(line,
                 is_not(fields.empty() ? line : fields.front().text, "a vertex id: a whole number from 0 to 2^64 - 1") +
                     (reading_.has_flags ? "; --ids text reads names" : "") +
                     (has_edges ? fmt::format("; if the lines up to here are titles, give --skip-lines {}",
                                              io::line_number(file_.text, line))
                                : ""));
  }

  void question_first_line() {
    const std::string_view line = lines_.front();
    question_first_numbers(file_, line, layout_.dialect, holds_);
    if (line == "0,1" || line == "0,1,2")
      layout_.notes.push_back(
          fmt::format("read {:?} as an edge; if it numbers the columns, give --header-row yes", line));
  }

  /// R and pandas number the rows by default, under an empty corner or under none.
  [[nodiscard]] bool has_labels() const {
    if (given_.label_column || names_.empty()) return given_.label_column == true;
    if (names_.front().kind == Kind::empty || names_.front().text == "Unnamed: 0") return true;
    if (layout_.width < 3 || names_.size() + 1 != layout_.width) return false;
    if (first_edge_[0].quoted && (!first_edge_[1].quoted || (has_names() && first_edge_[0].text == "1"))) return true;
    if (first_edge_[0].text != "0" && first_edge_[0].text != "1") return false;
    file_.refuse(titles_.back(),
                 "the header has one field fewer than the edges, whose first may be the row's number; give "
                 "--label-column yes or no");
  }

  void find_columns() {
    const bool is_labelled = has_labels();
    if (is_labelled && names_.size() + 1 == layout_.width) names_.insert(names_.begin(), Field{});
    if (is_labelled && !given_.label_column) layout_.notes.emplace_back("took column 1 as labels");
    const auto is_known = [](const Field& name) { return role_named(name.text) != Role::unknown; };
    if (names_.size() != layout_.width && std::ranges::none_of(names_, is_known)) names_.clear();
    // A header may name columns that the first edge leaves empty.
    std::vector<std::size_t> columns(std::max({layout_.width, names_.size(), std::size_t{is_labelled ? 3U : 2U}}));
    std::iota(columns.begin(), columns.end(), 0);
    const std::size_t width = layout_.most_fields = columns.size();
    if (is_labelled) columns.erase(columns.begin());
    if (!given_.columns.empty())
      columns = io::delimited::choose_columns(given_.columns, names_, width, std::move(columns), file_.name);
    const bool is_in_order = names_.empty() || (!given_.columns.empty() && given_.columns.front() != '^');
    if (holds_ == Holds::edges && columns.size() < 2)
      file_.refuse(lines_.front(), "--columns must name a source and a target");
    if (holds_ == Holds::edges && !is_in_order) return assign_by_name(std::move(columns));
    layout_.source = columns[0];
    if (holds_ == Holds::values && columns.size() > 1 && columns[1] < layout_.width) layout_.weight = columns[1];
    if (holds_ != Holds::edges) return;
    layout_.target = columns[1];
    if (has_names() && given_.columns.empty() && !file_.has_attributes(lines_[titles_.size()]))
      question_further_words(std::span(columns).subspan(2));
    if (columns.size() > 2) set_weight(columns[2]);
  }

  [[nodiscard]] bool holds_a_number(std::size_t column) const {
    return column < first_edge_.size() && first_edge_[column].kind == Kind::number &&
           !(reading_.is_typed && first_edge_[column].quoted);
  }

  /// A third column of words may be a kind of edge, or the real target, or the rest of a name that has a separator in
  /// it.
  void question_further_words(std::span<const std::size_t> columns) const {
    for (const std::size_t column : columns) {
      if (column >= first_edge_.size() || first_edge_[column].kind != Kind::text) continue;
      file_.refuse(first_edge_[column].text,
                   "more than two columns hold text; name the source and the target with --columns, or put a name that "
                   "has a separator in quotes");
    }
  }

  /// Takes the column of that role out of `columns`. Of several, the one that holds numbers counts.
  std::optional<std::size_t> take_named(Role role, std::vector<std::size_t>& columns) const {
    std::vector<std::size_t> named = columns;
    std::erase_if(
        named, [&](std::size_t column) { return column >= names_.size() || role_named(names_[column].text) != role; });
    const auto is_the_weight = [&](std::size_t column) {
      return names_[column].text == "weight" || names_[column].text == "Weight";
    };
    if (std::ranges::any_of(named, is_the_weight)) std::erase_if(named, std::not_fn(is_the_weight));
    if (named.size() > 1 && has_names() && role != Role::weight) {
      const auto says_more = [&](std::size_t column) { return !is_bare_role(names_[column].text); };
      if (!std::ranges::all_of(named, says_more)) std::erase_if(named, says_more);
    } else if (named.size() > 1) {
      std::erase_if(named, [&](std::size_t column) { return !holds_a_number(column); });
    }
    if (named.size() > 1 && (role != Role::weight || rules_.weighted)) refuse_choice(named);
    for (const std::size_t column : named) std::erase(columns, column);
    return named.empty() ? std::nullopt : std::optional(named.front());
  }

  void assign_by_name(std::vector<std::size_t> columns) {
    auto weight = take_named(Role::weight, columns);
    std::array ends{take_named(Role::source, columns), take_named(Role::target, columns)};
    const bool are_named = ends[0] && ends[1];
    for (auto& end : ends) {
      if (end) continue;
      if (columns.empty())
        file_.refuse(titles_.back(), "the header names no source and target; choose them with --columns");
      end = columns.front();
      columns.erase(columns.begin());
    }
    layout_.source = ends[0].value_or(0);
    layout_.target = ends[1].value_or(1);
    // A table of pandas may keep one end in an index that is not among its columns.
    if (!are_named && (reading_.is_typed || (has_names() && !columns.empty()))) {
      if (holds_a_number(layout_.source) || holds_a_number(layout_.target))
        file_.refuse(
            titles_.back(),
            "the header names no source and target; name the source, the target and any weight with --columns");
      question_further_words(columns);
    }
    if (!are_named && !columns.empty() && layout_.source == 0 && may_number_edges(names_.front().text)) {
      layout_.warnings.push_back(
          fmt::format("took the column {:?} as the sources; --columns chooses others", names_.front().text));
    }
    if (weight) return set_weight(*weight);
    if (columns.size() > 1) std::erase_if(columns, [&](std::size_t column) { return !holds_a_number(column); });
    if (columns.empty() || !rules_.weighted) return;
    if (columns.size() > 1) refuse_choice(columns);
    layout_.notes.push_back(
        fmt::format("took column {} as the weights; --columns chooses others", columns.front() + 1));
    set_weight(columns.front());
  }

  /// Without its header, a table of pandas or R looks like edges with weights that leave each vertex in turn.
  [[nodiscard]] bool may_start_with_row_numbers() const {
    constexpr std::size_t least_lines = 3;
    if (!titles_.empty() || given_.label_column || !given_.columns.empty() || layout_.dialect.separator == ' ' ||
        lines_.size() < least_lines || first_edge_.empty()) {
      return false;
    }
    std::size_t number = first_edge_[0].text == "0" ? 0 : 1;
    return std::ranges::all_of(lines_, [&](std::string_view line) {
      const std::vector<Field> fields = fields_of(line);
      return fields.size() > 2 && fields[0].text == fmt::to_string(number++) && fields[2].is_whole();
    });
  }

  /// Warns of what the file says, but bsp does not act on.
  void note_doubts() {
    if (may_start_with_row_numbers()) {
      layout_.warnings.emplace_back(
          "took its first column as the sources, though it may only number the rows; give --label-column yes or no");
    }
    if (has_names() && !given_.separator && titles_.empty() && first_edge_.size() >= 2 &&
        may_have_another_separator(file_, lines_, layout_.dialect)) {
      layout_.warnings.push_back(
          fmt::format("took {:?} and {:?} as the first two names; --separator chooses where they part",
                      first_edge_[0].text, first_edge_[1].text));
    }
    for (std::size_t column = 0; column < std::min(names_.size(), first_edge_.size()); ++column) {
      if (names_[column].text == "Type" && first_edge_[column].text == "Undirected" && !rules_.undirected)
        layout_.warnings.emplace_back(
            "its column Type says Undirected, but only --undirected makes edges go both ways");
    }
  }

  /// A table of vertices may number them in its first column, while the edges use the names beside that.
  void question_numbered_vertices() const {
    const auto is_word = [](const Field& field) { return field.kind == Kind::text; };
    const auto starts_with_number = [&](std::string_view line) {
      const std::vector<Field> fields = fields_of(line);
      return layout_.source < fields.size() && fields[layout_.source].kind == Kind::number &&
             !fields[layout_.source].quoted;
    };
    if (!given_.columns.empty() || std::ranges::none_of(first_edge_, is_word) ||
        !std::ranges::all_of(std::span(lines_).subspan(titles_.size()), starts_with_number))
      return;
    file_.refuse(lines_[titles_.size()],
                 "the edges have names, and this file starts with numbers; give --columns FILE=N for the column that "
                 "the edges use");
  }

  void set_weight(std::size_t column) {
    layout_.weight = column;
    layout_.has_empty_weights = column >= layout_.width;
    if (layout_.has_empty_weights && rules_.weighted)
      layout_.warnings.emplace_back("its column of weights is empty, so every edge weighs 1");
  }

  [[noreturn]] void refuse_choice(std::span<const std::size_t> columns) const {
    file_.refuse(
        titles_.back(),
        fmt::format("column {} or column {} may be meant; name the source, the target and any weight with --columns",
                    columns[0] + 1, columns[1] + 1));
  }

  const GraphText& file_;
  io::TextLayout given_;
  const EdgeRules& rules_;
  Holds holds_;
  const Reading& reading_;
  std::vector<std::string_view> lines_;
  std::span<const std::string_view> titles_;
  std::vector<Field> names_;
  std::vector<Field> first_edge_;
  EdgeLayout layout_;
};

}  // namespace

void EdgeFields::read(std::string_view line, io::delimited::Dialect dialect) {
  fields.clear();
  attributes = {};
  // A file that was typed by hand may have tabs in some lines and spaces in others.
  if (dialect.separator == '\t' && line.find('\t') == std::string_view::npos) dialect.separator = ' ';
  io::delimited::FieldCursor cursor(line, dialect);
  for (Field field; attributes.empty() && cursor.next(field);) {
    if (field.text.starts_with('{') && !field.quoted) {
      attributes = line.substr(static_cast<std::size_t>(field.text.data() - line.data()));
    } else {
      fields.push_back(field);
    }
  }
  while (!fields.empty() && fields.back().kind == Kind::empty) fields.pop_back();
}

EdgeLayout find_edge_layout(const GraphText& file, const io::TextLayout& given, const EdgeRules& rules, Holds holds,
                            const Reading& reading) {
  std::optional<EdgeLayout> counted;
  if (holds == Holds::edges || holds == Holds::neighbours) {
    if (reading.is_metis || file.name.ends_with(".metis") || file.name.ends_with(".metis.gz")) {
      counted = metis_layout(file, given);
    } else {
      counted = io::MarketHeader::starts(file.text) ? market_layout(file) : dimacs_layout(file, 0);
      if (!counted) counted = dimacs_layout(file, given.skipped_lines);
    }
  }
  EdgeLayout layout = counted ? std::move(*counted) : Finder(file, given, rules, holds, reading).take();
  if (layout.counts && reading.kind != IdKind::numbers)
    throw InputError(file.name, "numbers its vertices from 1, so it cannot go with ids that are text or negative");
  return layout;
}

std::vector<std::string_view> sample_of(const GraphText& file, const io::TextLayout& given,
                                        const std::function<void(std::string_view)>& read_comment) {
  constexpr std::size_t most_lines = 50;
  std::vector<std::string_view> sample;
  io::LineCursor lines(file.text, {0, file.text.size()}, given.skipped_lines);
  for (std::optional<std::string_view> line; sample.size() < most_lines && (line = lines.next());) {
    if (has_content(*line)) {
      refuse_other_formats(file, *line);
      sample.push_back(line->substr(0, line->find('{', 1)));
    } else if (sample.empty()) {
      read_comment(*line);
    }
  }
  return sample;
}

Holds holds_of(const TextSplit& split, const EdgeRules& rules) {
  std::string_view name = split.name;
  if (name.ends_with(".gz")) name.remove_suffix(3);
  return rules.adjacency || name.ends_with(".adj") || name.ends_with(".adjlist") ? Holds::neighbours : Holds::edges;
}

}  // namespace bsp::graph
