#include "io/text/headings.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>

#include "io/text/number.hpp"

namespace bsp::io::delimited {
namespace {

using Kind = Field::Kind;
using EmptyRows = Table::EmptyRows;

/// Marks such as "?" and broken numbers such as "1.2.3" are no names. A rule of dashes under a header counts as one.
bool is_name(const Field& field) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter > 127; };
  const bool is_rule = field.text.size() > 2 && field.text.find_first_of("0123456789") == std::string_view::npos;
  return field.kind == Kind::text && (is_rule || std::ranges::any_of(field.text, is_letter));
}

class HeadingFinder {
 public:
  HeadingFinder(const MappedFile& file, const TextLayout& given, Sample& sample)
      : file_(file), given_(given), dialect_(sample.dialect), rows_(sample.rows) {}

  Headings find() {
    drop_comments();
    find_first_row();
    if (dialect_.separator == ' ' && !given_.empty_cells_are_nan) question_blanks();
    judge_empty_cells();
    found_.starts_with_shape = gives_the_shape(found_.data.front());
    return found_;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(file_.path, cause); }

  /// Returns the rows from `first` on.
  [[nodiscard]] std::span<const Row> from(const Row& first) const { return {&first, rows_.data() + rows_.size()}; }

  /// Learns the width and the numeric columns from the lower half of the sample, where there are no headings.
  void learn_shape(const auto& counts) {
    std::vector<const Row*> lower;
    for (const Row& row : rows_) {
      if (counts(row) && row.count(Kind::number) + row.count(Kind::missing) != 0) lower.push_back(&row);
    }
    lower.erase(lower.begin(), lower.begin() + std::ssize(lower) / 2);
    found_.width = lower.empty() ? 0 : lower[(lower.size() - 1) / 2]->width;
    is_numeric_.assign(std::min(found_.width, Row::most_kept), true);
    for (const Row* row : lower) {
      for (std::size_t column = 0; column < is_numeric_.size() && row->width == found_.width; ++column)
        is_numeric_[column] = is_numeric_[column] && row->at(column).kind != Kind::text;
    }
  }

  [[nodiscard]] std::size_t in_numeric_columns(const Row& row, const auto& holds) const {
    std::size_t count = 0;
    for (std::size_t column = 0; column < is_numeric_.size(); ++column)
      count += is_numeric_[column] && holds(row.at(column)) ? 1 : 0;
    return count;
  }

  /// In a table with labels, a line that starts with # and has the width and the numbers of a row is a row.
  void drop_comments() {
    const auto is_plain = [](const Row& row) { return !is_comment(row.line); };
    const auto top = std::ranges::find_if(rows_, is_plain);
    const bool has_corner =
        top != rows_.end() && top->filled.begin != 0 && top->count(Kind::text) + top->count(Kind::number) != 0;
    learn_shape([&](const Row& row) { return is_plain(row) && (!has_corner || &row != &*top); });
    if (found_.width == 0) learn_shape([](const Row& row) { return row.at(0).text != "#"; });
    if (found_.width == 0) refuse(file_.bytes().empty() ? "is empty" : "holds no rows of numbers");
    const bool has_hash_labels = std::ranges::any_of(rows_, [&](const Row& row) {
      return row.width == found_.width && starts_with_a_hash_label(row.line, dialect_);
    });
    if (given_.label_column.value_or(has_hash_labels || (has_corner && top->width == found_.width)))
      is_numeric_.front() = false;
    const auto is_text = [](const Field& field) { return field.kind == Kind::text; };
    std::erase_if(rows_, [&](const Row& row) {
      return !is_plain(row) &&
             (found_.width == 1 || row.width != found_.width || in_numeric_columns(row, is_text) != 0);
    });
  }

  /// A row that may be data with a mistake in it is no heading, so that the mistake is reported.
  [[nodiscard]] bool is_heading(const Row& row) const {
    if (&row == &rows_.back()) return false;
    const Row& next = *(&row + 1);
    const std::size_t numbers = row.count(Kind::number);
    const auto names = static_cast<std::size_t>(std::ranges::count_if(row.fields, is_name));
    if (row.filled.size() == 1 && found_.width > 1 && next.count(Kind::number) == 0 && is_worded_header(next))
      return true;
    if (row.width != found_.width) {
      const auto usual = static_cast<std::size_t>(std::ranges::count(is_numeric_, true));
      const bool has_a_long_label =
          numbers >= usual + (is_numeric_.front() ? 1 : 0) && row.fields.back().kind == Kind::number;
      return (names != 0 && !has_a_long_label) || row.filled.empty() || is_quoted_header(row) || gives_the_shape(row);
    }
    return is_worded_header(row) || is_quoted_header(row) || has_corner_and_numbers(row);
  }

  [[nodiscard]] bool is_worded_header(const Row& row) const {
    const std::size_t numbers = in_numeric_columns(row, [](const Field& field) { return field.kind == Kind::number; });
    return in_numeric_columns(row, is_name) > numbers && row.at(0).kind != Kind::number;
  }

  /// R quotes the names of columns, even if they are numbers.
  [[nodiscard]] bool is_quoted_header(const Row& row) const {
    const Row& last = rows_.back();
    const auto is_bare_number = [](const Field& field) { return field.kind == Kind::number && !field.quoted; };
    const auto is_quoted_name = [](const Field& field) {
      return field.quoted && field.mark != Field::Mark::comma && field.mark != Field::Mark::grouped;
    };
    return !given_.header_row && !row.filled.empty() && std::ranges::all_of(row.fields, is_quoted_name) &&
           std::ranges::any_of(row.fields, is_finite) && std::ranges::any_of(last.fields, is_bare_number);
  }

  /// pandas leaves the corner above its row labels empty, and its columns may be named by numbers.
  [[nodiscard]] bool has_corner_and_numbers(const Row& row) const {
    const std::size_t corner = row.filled.begin;
    if (given_.header_row || corner == 0 || corner >= row.fields.size() || row.filled.end != found_.width) return false;
    const std::vector<Field> labels = column_of(from(row).subspan(1), corner - 1);
    const auto names = std::span(row.fields).subspan(corner);
    const bool has_words = std::ranges::count(labels, Kind::text, &Field::kind) != 0;
    if (labels.empty() || std::ranges::count(names, Kind::empty, &Field::kind) != 0) return false;
    if (!has_words && std::ranges::count(labels, Kind::empty, &Field::kind) != 0) return false;
    if (row.count(Kind::text) != 0 || counts_up(names) || (labels.size() > 1 && counts_up(labels))) return true;
    if (has_words && (rises(names, HUGE_VAL) || std::ranges::all_of(names, &Field::is_whole))) return true;
    if (&row != &rows_.front() && (&row - 1)->width == found_.width && (&row - 1)->filled.size() > 1 &&
        (&row - 1)->filled.begin == corner)
      return true;
    if (has_words || rises(names, HUGE_VAL) || rises(labels, HUGE_VAL) || std::ranges::all_of(labels, &Field::is_whole))
      refuse(fmt::format("line {} starts with an empty cell, so it may be a header; give --header-row yes or no",
                         row.number));
    return false;
  }

  /// Returns true if `row` holds the numbers of rows and columns below it, as in word2vec's files, or of the rows
  /// alone.
  [[nodiscard]] bool gives_the_shape(const Row& row) const {
    if (&row != &rows_.front() || row.width > 2 || !std::ranges::all_of(row.fields, &Field::is_whole)) return false;
    const double cols = row.fields.back().value;
    if (row.width == 2 && cols != static_cast<double>(found_.width) && cols != static_cast<double>(found_.width - 1))
      return false;
    double left = row.at(0).value + 1;
    for (LineCursor lines(file_.text().substr(offset_of(row))); const auto line = lines.next();) {
      if (!trim(*line).empty() && --left < 0) break;
    }
    return left == 0;
  }

  [[nodiscard]] std::size_t offset_of(const Row& row) const {
    return static_cast<std::size_t>(row.line.data() - file_.text().data());
  }

  void find_first_row() {
    std::size_t first = 0;
    // Rows of empty cells are passed over only if a heading follows them.
    for (std::size_t next = 0; given_.header_row != false && next < rows_.size(); ++next) {
      if (rows_[next].filled.empty() && rows_[next].width == found_.width) continue;
      if (!is_heading(rows_[next])) break;
      first = next + 1;
    }
    const auto can_name_columns = [&](const Row& row) {
      const bool is_padded_title = row.filled.size() == 1 && row.filled.begin == 0 && found_.width > 2;
      return row.width == found_.width && !is_padded_title;
    };
    for (const Row& row : std::span(rows_).first(first)) {
      if (can_name_columns(row)) found_.header = &row;
    }
    const bool has_short_header =
        first != 0 && rows_[first - 1].width + 1 == found_.width && rows_[first - 1].count(Kind::number) == 0;
    if (given_.header_row == true && found_.header == nullptr && !has_short_header && first < rows_.size())
      found_.header = &rows_[first++];
    if (first >= rows_.size()) refuse("holds no rows of numbers");
    found_.above = std::span(rows_).first(first);
    found_.data = std::span(rows_).subspan(first);
    if (found_.header == nullptr && first != 0 && found_.above.back().width + 1 == found_.width &&
        !gives_the_shape(found_.above.back()))
      found_.short_header = &found_.above.back();
    if (found_.header != nullptr && found_.header->width + 1 == found_.width)
      found_.short_header = std::exchange(found_.header, nullptr);
    for (const Row& row : found_.above) {
      if (std::ranges::count(row.line, '"') % 2 != 0 && found_.header != nullptr && &row > found_.header)
        refuse(fmt::format("line {} ends inside quotes; a label cannot hold a line break", row.number));
    }
  }

  void question_blanks() const {
    const bool header_is_wider = !found_.above.empty() && found_.above.back().width > found_.width;
    if (may_hide_empty_cells(found_.data) || (header_is_wider && may_hide_empty_cells(from(found_.above.back()))))
      refuse("its doubled spaces may be empty cells or padding; give --empty-cells nan or skip");
  }

  /// A spreadsheet pads with empty cells, and pandas writes them for NaN. They differ in how they spell whole numbers.
  void judge_empty_cells() {
    const auto any_number = [&](const auto& holds) {
      return std::ranges::any_of(found_.data, [&](const Row& row) { return in_numeric_columns(row, holds) != 0; });
    };
    const bool is_from_a_sheet = any_number([](const Field& field) { return field.is_whole(); });
    const bool is_from_a_program = any_number([](const Field& field) { return field.text.ends_with(".0"); });
    if (is_from_a_sheet != is_from_a_program) found_.empty_rows = is_from_a_sheet ? EmptyRows::skipped : EmptyRows::nan;
    // A line of spaces is more often a slip of the hand than a row.
    if (dialect_.separator == ' ' && found_.empty_rows == EmptyRows::nan) found_.empty_rows = EmptyRows::refused;
    if (given_.empty_cells_are_nan)
      found_.empty_rows = *given_.empty_cells_are_nan ? EmptyRows::nan : EmptyRows::skipped;

    // A first row that has one cell is a padded title, or the name of pandas' index, or a row of NaN with its label.
    const Row& first = found_.data.front();
    const bool has_two_headers = found_.above.size() > 1 && found_.above[found_.above.size() - 2].filled.size() > 1 &&
                                 found_.above[found_.above.size() - 2].width == found_.width;
    const bool has_only_a_label = first.width == found_.width && first.count(Kind::text) != 0 &&
                                  first.count(Kind::empty) != 0 &&
                                  first.count(Kind::text) + first.count(Kind::empty) == first.fields.size();
    if (has_only_a_label && found_.data.size() > 1 && (found_.header == nullptr || has_two_headers) &&
        !given_.header_row && given_.empty_cells_are_nan != true) {
      if (found_.empty_rows != EmptyRows::skipped)
        refuse(fmt::format("line {} may be a title or a row of NaN; give --empty-cells skip or nan", first.number));
      found_.above = std::span(rows_).first(found_.above.size() + 1);
      found_.data = found_.data.subspan(1);
    }
  }

  const MappedFile& file_;
  const TextLayout& given_;
  const Dialect& dialect_;
  std::vector<Row>& rows_;
  std::vector<bool> is_numeric_;
  Headings found_;
};

}  // namespace

Headings find_headings(const MappedFile& file, const TextLayout& given, Sample& sample) {
  return HeadingFinder(file, given, sample).find();
}

}  // namespace bsp::io::delimited
