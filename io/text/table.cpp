// One rule decides the layout: nothing that might be data is dropped, and nothing that might be a label becomes data,
// without evidence. Where the evidence is missing, the file is refused with the flag that supplies it.
#include "io/text/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include <bsp/io/error.hpp>

#include "io/text/headings.hpp"
#include "io/text/number.hpp"

namespace bsp::io::delimited {
namespace {

using Kind = Field::Kind;

bool has_fraction(const Row& row) {
  return std::ranges::any_of(row.fields, [](const Field& field) { return field.mark != Field::Mark::none; });
}

class Finder {
 public:
  Finder(const MappedFile& file, const TextLayout& given)
      : file_(file), given_(given), sample_(file, given), top_(find_headings(file, given, sample_)) {
    table_.dialect = sample_.dialect;
    table_.has_no_labels = given.label_column == false;
    table_.empty_rows = top_.empty_rows;
    table_.start = static_cast<std::size_t>(top_.data.front().line.data() - file.text().data());
    table_.first_line = top_.data.front().number;
    find_columns();
    if (!given.header_row && top_.header == nullptr) question_first_row();
    if (!given.separator && !given.decimal) question_commas();
    describe_top();
  }

  Table take() { return std::move(table_); }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(file_.path, cause); }

  /// Says whether a column is data, and if not, why it is left out.
  [[nodiscard]] Slot role_of(std::size_t column, bool follows_labels, Range used) const {
    if (column < used.begin || column >= used.end) return only_empty;
    if (column == used.begin && given_.label_column) return *given_.label_column ? ignored : 0;
    if (column >= Row::most_kept) return 0;
    const Field name = top_.header != nullptr ? top_.header->at(column) : Field{};
    if (top_.header != nullptr && (column < top_.header->filled.begin || name.text == "Unnamed: 0")) return ignored;
    const std::vector<Field> fields = column_of(top_.data, column);
    std::set<std::string_view> words;
    for (const Field& field : fields) {
      if (field.kind == Kind::text) words.insert(field.text);
    }
    const bool has_numbers = std::ranges::any_of(fields, is_finite);
    if (follows_labels && !words.empty() && (!has_numbers || (words.size() > 1 && 2 * words.size() > fields.size())))
      return ignored;
    if (!words.empty() && !has_numbers && (name.kind != Kind::empty || top_.short_header != nullptr)) return only_words;
    return column == used.begin && used.size() > 1 && numbers_the_rows(fields, column) ? ignored : 0;
  }

  /// R quotes the numbers of its rows. Its write.table, like pandas with spaces, leaves no corner in the header.
  [[nodiscard]] bool numbers_the_rows(std::span<const Field> fields, std::size_t column) const {
    const auto is_quoted_label = [&](const Row& row) {
      return row.at(column).quoted && row.at(column).mark == Field::Mark::none && !row.at(column + 1).quoted;
    };
    if (std::ranges::all_of(top_.data, is_quoted_label)) return true;
    if (top_.short_header == nullptr) return false;
    // Where blanks are the separator, a title can have one word fewer than the rows by chance.
    const bool is_indented = top_.short_header->line.starts_with(' ') && !top_.data.front().line.starts_with(' ');
    const bool has_separators = table_.dialect.separator != ' ' && top_.width > 2;
    if (given_.header_row == true || is_indented || has_separators ||
        (top_.width > 2 && fields.size() > 1 && counts_up(fields))) {
      refuse(fmt::format(
          "line {} has one field fewer than the rows, whose first column may be labels; give --label-column yes or no",
          top_.short_header->number));
    }
    return false;
  }

  void find_columns() {
    const std::size_t width = top_.data.front().width;
    Range used = top_.header != nullptr ? top_.header->filled : Range{};
    for (const Row& row : top_.data) {
      if (!row.filled.empty())
        used = {used.empty() ? row.filled.begin : std::min(used.begin, row.filled.begin),
                std::max(used.end, row.filled.end)};
    }
    used.end = std::min(used.end, width);
    if (given_.empty_cells_are_nan == true || used.begin >= used.end) used = {0, width};
    std::vector<std::size_t> kept;
    for (std::size_t column = 0; column < width; ++column) {
      if (table_.slots.emplace_back(role_of(column, kept.empty(), used)) == 0) kept.push_back(column);
    }
    std::vector<Field> names =
        top_.header != nullptr ? split_fields(top_.header->line, table_.dialect) : std::vector<Field>();
    if (top_.short_header != nullptr && table_.slots.front() == ignored) {
      top_.header = top_.short_header;
      names = split_fields(top_.header->line, table_.dialect);
      names.insert(names.begin(), Field{});
    }
    if (!given_.columns.empty()) {
      kept = choose_columns(given_.columns, names, width, std::move(kept), file_.path);
      table_.slots.assign(width, ignored);
    }
    if (kept.empty()) refuse("holds labels and no numbers");
    if (given_.columns.empty()) describe_columns(kept.front());
    for (const std::size_t column : kept) {
      table_.slots[column] = static_cast<Slot>(table_.cols++);
      if (column < names.size()) table_.names.push_back(names[column].text);
    }
    first_kept_ = std::ranges::min(kept);
  }

  /// Columns are often named 0, 1, 2 or 2019, 2020, 2021, and some programs start a file with its shape.
  void question_first_row() {
    const Row& first = top_.data.front();
    if (top_.data.size() < 2 || first_kept_ >= first.fields.size()) return;
    const auto names =
        std::span(first.fields).subspan(first_kept_, std::min(table_.cols, first.fields.size() - first_kept_));
    const bool stands_out =
        std::ranges::all_of(names, &Field::is_whole) && std::ranges::all_of(top_.data.subspan(1), has_fraction);
    const bool is_wide = names.size() > 1;
    if (top_.starts_with_shape && (is_wide || stands_out)) {
      const std::string doubt = fmt::format("line {} may give the shape of the rows below it", first.number);
      if (stands_out && is_wide)
        refuse(fmt::format("{}; give --skip-lines {} or --header-row no", doubt, first.number));
      return table_.notes.push_back(
          fmt::format("{}; it was read as numbers, and --skip-lines {} skips it", doubt, first.number));
    }
    if (!rises(names, HUGE_VAL) || !std::ranges::all_of(names, &Field::is_whole) || names.front().value < 0) return;
    const bool is_likely =
        rises(names, 1) && (names.front().value == 0 || (table_.slots.front() == ignored && is_wide));
    const std::string doubt = fmt::format("line {} counts up from {}, so it may be a header of numbered columns",
                                          first.number, names.front().text);
    if (is_likely && is_wide && stands_out) refuse(doubt + "; give --header-row yes or no");
    if (is_likely ? is_wide || stands_out : is_wide && stands_out)
      table_.notes.push_back(doubt + "; it was read as numbers, and --header-row yes skips it");
  }

  /// Lines such as 1,5 are two columns, or one with decimal commas.
  void question_commas() {
    if (table_.dialect.separator != ',' || (top_.header != nullptr && top_.header->width > 1)) return;
    bool is_odd = !top_.above.empty();
    for (const Row& row : top_.data) {
      const Row whole(row.line, 0, {'\t', ','});
      if (whole.count(Kind::number) != 1 || whole.width != 1 || row.line.find('.') != std::string_view::npos) return;
      is_odd = is_odd || row.width == 1 || (row.at(1).text.size() > 1 && row.at(1).text.starts_with('0'));
    }
    if (is_odd) refuse("its commas may stand between columns or be decimal commas; give --separator , or --decimal ,");
    table_.notes.emplace_back("its commas were read as separators; --decimal , reads one column with decimal commas");
  }

  void describe_columns(std::size_t first_kept) {
    std::vector<std::size_t> labels;
    std::vector<std::size_t> empty;
    for (std::size_t column = 0; column < table_.slots.size(); ++column) {
      if (table_.slots[column] < 0) (table_.slots[column] == only_empty ? empty : labels).push_back(column + 1);
    }
    const auto listed = [](std::span<const std::size_t> columns) {
      constexpr std::size_t most = 10;
      return fmt::format("column{} {}{}", columns.size() == 1 ? "" : "s",
                         fmt::join(columns.first(std::min(most, columns.size())), ", "),
                         columns.size() > most ? ", ..." : "");
    };
    if (!labels.empty()) labels_ = listed(labels) + " as labels";
    if (!empty.empty() && !given_.empty_cells_are_nan)
      table_.notes.push_back(fmt::format("left out the empty {}; --empty-cells nan keeps every column", listed(empty)));
    if (top_.header != nullptr && first_kept == 0 && !given_.label_column && top_.data.size() > 2 && top_.width > 1 &&
        counts_up(column_of(top_.data, 0)))
      table_.notes.emplace_back(
          "column 1 counts the rows; it was read as numbers, and --label-column yes leaves it out");
  }

  void describe_top() {
    std::vector<std::string> taken;
    std::vector<const Row*> titles;
    for (const Row& row : top_.above) {
      if (&row != top_.header && !row.filled.empty()) titles.push_back(&row);
    }
    if (titles.size() == 1)
      taken.push_back(fmt::format("line {} ({}) as a title", titles[0]->number, excerpt(titles[0]->line)));
    if (titles.size() > 1)
      taken.push_back(fmt::format("lines {} to {} as a title", titles[0]->number, titles.back()->number));
    if (top_.header != nullptr)
      taken.push_back(fmt::format("line {} ({}) as the header", top_.header->number, excerpt(top_.header->line)));
    if (!labels_.empty()) taken.push_back(labels_);
    if (!taken.empty()) table_.notes.push_back(fmt::format("took {}", fmt::join(taken, ", and ")));
  }

  const MappedFile& file_;
  const TextLayout& given_;
  Sample sample_;
  Headings top_;
  std::size_t first_kept_ = 0;
  std::string labels_;
  Table table_;
};

}  // namespace

bool Table::looks_like_a_row(std::string_view line) const {
  FieldCursor cursor(line, dialect);
  std::size_t column = 0;
  for (Field field; cursor.next(field); ++column) {
    if (column == slots.size() || (column != 0 && slots[column] >= 0 && field.kind == Kind::text)) return false;
  }
  return column == slots.size() && column > 1;
}

bool Table::is_row(std::string_view line) const {
  if (has_fields(line)) return true;
  if (is_comment(line))
    return (slots.front() == ignored || (!has_no_labels && starts_with_a_hash_label(line, dialect))) &&
           looks_like_a_row(line);
  return empty_rows != EmptyRows::skipped && is_empty_row(line);
}

bool Table::looks_like_a_bad_row(std::string_view line) const {
  if (slots.front() != ignored || !is_comment(line) || line.starts_with("# ") || looks_like_a_row(line)) return false;
  const std::vector<Field> fields = split_fields(line, {dialect.separator, dialect.decimal, true});
  if (fields.size() != slots.size()) return false;
  const auto cells = std::span(fields).subspan(1);
  const auto is_a_word = [](const Field& cell) { return cell.kind == Field::Kind::text && cell.text != "?"; };
  // A spreadsheet pads a comment with empty cells, but never between blanks.
  const auto is_missing = [&](const Field& cell) {
    return cell.text == "?" || (cell.text.empty() && dialect.separator == ' ');
  };
  return std::ranges::none_of(cells, is_a_word) && std::ranges::any_of(cells, is_missing);
}

bool Table::is_empty_row(std::string_view line) const {
  if (has_fields(line) || is_comment(line) || line.find(dialect.separator) == std::string_view::npos) return false;
  return split_fields(line, {.separator = dialect.separator, .single_blanks = true}).size() == slots.size();
}

Table find_table(const MappedFile& file, const TextLayout& given) {
  Table table = Finder(file, given).take();
  table.skipped_lines = given.skipped_lines;
  return table;
}

}  // namespace bsp::io::delimited
