#include "io/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>

#include "io/text/fields.hpp"
#include "io/text/number.hpp"

namespace bsp::io::delimited {

namespace {

using Kind = Field::Kind;

/// One line from the top of the file. A very wide one keeps only its first and its last fields.
struct Row {
  std::string_view line;
  std::size_t number = 0;
  std::size_t width = 0;
  std::vector<Field> first_fields{};
  /// From the first field that is not empty to the last.
  Range filled{};
  std::size_t numbers = 0;
  std::size_t texts = 0;

  [[nodiscard]] Field at(std::size_t index) const {
    return index < first_fields.size() ? first_fields[index] : Field{};
  }
  [[nodiscard]] bool starts_with_text() const { return at(filled.begin).kind == Kind::text; }
  /// Texts that cannot be a label.
  [[nodiscard]] std::size_t words() const { return texts - (starts_with_text() ? 1 : 0); }

  void split(char separator, std::optional<char> decimal) {
    constexpr std::size_t most_kept = 256;
    *this = {line, number};
    FieldCursor cursor(line, separator, decimal);
    for (Field field; cursor.next(field); ++width) {
      if (width < most_kept) first_fields.push_back(field);
      if (field.kind == Kind::empty) continue;
      filled = {filled.empty() ? width : filled.begin, width + 1};
      ++(field.kind == Kind::number ? numbers : texts);
    }
  }

  /// Whether its fields from `first` on are whole numbers that rise, by `most` at a time, as the names of columns do.
  [[nodiscard]] bool rises(std::size_t first, double most) const {
    for (std::size_t index = first; index < std::min(filled.end, first_fields.size()); ++index) {
      const Field& field = first_fields[index];
      if (field.kind != Kind::number || field.text.find_first_not_of("0123456789") != std::string_view::npos)
        return false;
      const double step = index == first ? most : field.value - first_fields[index - 1].value;
      if (step <= 0 || step > most) return false;
    }
    return true;
  }
  [[nodiscard]] bool counts_up(std::size_t first) const { return rises(first, 1); }
};

class Finder {
 public:
  Finder(const MappedFile& file, const TextLayout& given) : file_(file), given_(given) {
    take_sample();
    choose_separator();
    std::size_t first = first_data_row();
    if (given.header_row == true && first < rows_.size() &&
        (first == 0 || rows_[first - 1].width + 1 < rows_[first].width))
      ++first;
    if (given.header_row == false) first = 0;
    if (first >= rows_.size()) refuse(rows_.empty() && file.bytes().empty() ? "is empty" : "holds no rows of numbers");
    above_ = std::span(rows_).first(first);
    data_ = std::span(rows_).subspan(first);
    table_.start = static_cast<std::size_t>(data_.front().line.data() - file.text().data());
    table_.first_line = data_.front().number;
    table_.fields = data_.front().width;
    find_columns();
    if (!given.header_row) question_first_row();
    if (!given.separator && !given.decimal) question_commas();
    describe();
  }

  Table take() { return std::move(table_); }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(file_.path, cause); }

  void take_sample() {
    constexpr std::size_t most_rows = 200;
    constexpr std::size_t least_rows = 8;
    constexpr std::size_t most_bytes = std::size_t{64} << 10;
    std::size_t number = 0;
    std::size_t bytes = 0;
    for (LineCursor lines(file_.text()); rows_.size() < (bytes < most_bytes ? most_rows : least_rows);) {
      const auto line = lines.next();
      if (!line) break;
      if (++number <= given_.skipped_lines || !has_fields(*line)) continue;
      rows_.push_back({*line, number});
      bytes += line->size();
    }
  }

  /// The one that yields most numbers and fewest words. On a tie, the earliest is the least likely inside a field.
  void choose_separator() {
    std::ptrdiff_t best = -1;
    for (const char candidate : given_.separator ? std::string(1, *given_.separator) : std::string("\t;, |")) {
      if (!given_.separator && candidate == ',' && given_.decimal == ',' && !has_quotes()) continue;
      std::ptrdiff_t score = 0;
      for (const Row& whole : rows_) {
        constexpr std::size_t enough = 4096;
        Row row{whole.line.substr(0, enough)};
        row.split(candidate, given_.decimal);
        score += static_cast<std::ptrdiff_t>(row.numbers - std::min(row.numbers, row.words()));
      }
      if (score > best) table_.separator = candidate;
      best = std::max(best, score);
    }
    for (Row& row : rows_) row.split(table_.separator, given_.decimal);
  }

  [[nodiscard]] bool has_quotes() const {
    return !rows_.empty() && rows_.back().line.find('"') != std::string_view::npos;
  }

  [[nodiscard]] std::size_t first_data_row() const {
    return static_cast<std::size_t>(std::ranges::find_if(rows_, [&](const Row& row) { return is_data(row); }) -
                                    rows_.begin());
  }

  /// A row that may be data with a mistake in it counts as data, so that the mistake is reported.
  [[nodiscard]] bool is_data(const Row& row) const {
    const Row& last = rows_.back();
    if (&row == &last) return row.numbers != 0;
    const Row& next = *(&row + 1);
    if (row.filled.empty()) return last.width == 1;
    if (row.texts == 0) {
      const bool is_title = row.filled.size() == 1 && last.filled.size() > 1 && next.numbers == 0;  // Such as a year.
      return !is_title && !is_numbered_header(row, next) && !is_quoted_header(row, next);
    }
    const bool last_is_cut = row.words() == 0 && row.numbers > last.numbers;
    if (row.width != last.width && !last_is_cut) return false;
    if (!row.starts_with_text() || row.numbers >= row.texts) return true;
    std::string_view first = row.at(row.filled.begin).text;
    if (first.starts_with('-')) first.remove_prefix(1);
    return !first.empty() && first.find_first_not_of("0123456789.,") == std::string_view::npos;
  }

  /// As pandas writes one: an empty corner, then the numbers of the columns, above rows that fill the corner's column.
  [[nodiscard]] bool is_numbered_header(const Row& row, const Row& next) const {
    return !given_.header_row && row.filled.begin == next.filled.begin + 1 &&
           (next.starts_with_text() || row.counts_up(row.filled.begin));
  }

  /// R quotes the names of columns, even if they are numbers.
  [[nodiscard]] bool is_quoted_header(const Row& row, const Row& next) const {
    const auto is_name = [](const Field& field) {
      return field.quoted && (field.mark == Field::Mark::none || field.mark == Field::Mark::point);
    };
    return !given_.header_row && std::ranges::all_of(row.first_fields, is_name) &&
           !next.at(next.first_fields.size() - 1).quoted && next.numbers != 0;
  }

  [[nodiscard]] const Row* header() const {
    if (above_.empty()) return nullptr;
    const Row& row = above_.back();
    const bool is_padded_title = row.filled.size() == 1 && data_.front().filled.size() > 2;
    return given_.header_row == true || (row.width == table_.fields && !is_padded_title) ? &row : nullptr;
  }

  void find_columns() {
    Range used = header() != nullptr ? header()->filled : data_.front().filled;
    for (const Row& row : data_) {
      if (!row.filled.empty()) used = {std::min(used.begin, row.filled.begin), std::max(used.end, row.filled.end)};
    }
    used.end = std::clamp<std::size_t>(used.end, 1, table_.fields);
    used.begin = std::min(used.begin, used.end - 1);
    table_.labelled = given_.label_column ? *given_.label_column : used.size() > 1 && has_labels(used.begin);
    table_.numbers = {used.begin + (table_.labelled ? 1 : 0), used.end};
    if (table_.numbers.empty()) refuse("holds labels and no numbers");
  }

  [[nodiscard]] bool has_labels(std::size_t column) const {
    if (header() != nullptr && header()->filled.begin == column + 1) return true;
    const auto is_label = [&](const Row& row) {
      const Field field = row.at(column);
      return field.kind == Kind::text ||
             (field.quoted && field.mark == Field::Mark::none && !row.at(column + 1).quoted);
    };
    if (std::ranges::all_of(data_, is_label)) return true;
    // R's write.table leaves the corner out, and numbers the rows. A title can have that many words by chance.
    const auto is_numbered = [&](const Row& row) {
      return row.at(column).value == static_cast<double>(&row - data_.data() + 1) &&
             row.at(column).mark == Field::Mark::none;
    };
    if (!above_.empty() && above_.back().width + 1 == table_.fields && table_.fields > 2 && data_.size() > 1 &&
        std::ranges::all_of(data_, is_numbered)) {
      refuse(
          fmt::format("line {} has one field fewer than the rows, whose first column counts from 1 and may be "
                      "labels; give --label-column yes or no",
                      above_.back().number));
    }
    return false;
  }

  /// Columns are often named 0, 1, 2 or 2019, 2020, 2021.
  void question_first_row() {
    const Row& first = data_.front();
    const std::size_t column = table_.numbers.begin;
    if (header() != nullptr || data_.size() < 2 || !first.rises(column, HUGE_VAL)) return;
    const bool is_wide = table_.numbers.size() > 1;
    const bool is_likely = first.counts_up(column) && (first.at(column).value == 0 || (table_.labelled && is_wide));
    const std::string doubt = fmt::format("line {} counts up from {}, so it may be a header of numbered columns",
                                          first.number, first.at(column).text);
    const bool others_have_fractions = std::ranges::all_of(data_.subspan(1), [](const Row& row) {
      return std::ranges::any_of(row.first_fields, [](const Field& field) { return field.mark != Field::Mark::none; });
    });
    if (is_likely && is_wide && others_have_fractions) refuse(doubt + "; give --header-row yes or no");
    if (is_likely ? is_wide || others_have_fractions : is_wide && others_have_fractions) {
      table_.notes.push_back(doubt + "; it was read as numbers, and --header-row yes skips it");
    }
  }

  /// Lines such as 1,5 are two columns, or one with decimal commas.
  void question_commas() {
    if (table_.separator != ',' || (header() != nullptr && header()->width > 1) || table_.labelled) return;
    bool odd = !above_.empty();
    for (const Row& row : data_) {
      Row whole{row.line};
      whole.split('\t', ',');
      if (whole.numbers != 1 || whole.width != 1 || row.line.find('.') != std::string_view::npos) return;
      odd = odd || row.width == 1 || (row.at(1).text.size() > 1 && row.at(1).text.starts_with('0'));
    }
    if (odd) refuse("its commas may stand between columns or be decimal commas; give --separator , or --decimal ,");
    table_.notes.emplace_back("its commas were read as separators; --decimal , reads one column with decimal commas");
  }

  void describe() {
    const bool short_header = table_.labelled && !above_.empty() && above_.back().width + 1 == table_.fields;
    table_.has_header = header() != nullptr || short_header;
    std::string taken;
    const auto add = [&](const std::string& part) { taken += (taken.empty() ? "took " : ", and ") + part; };
    const std::size_t titles = above_.size() - (table_.has_header ? 1 : 0);
    if (titles == 1) add(fmt::format("line {} ({}) as a title", above_[0].number, excerpt(above_[0].line)));
    if (titles > 1) add(fmt::format("lines {} to {} as a title", above_[0].number, above_[titles - 1].number));
    if (titles < above_.size()) {
      add(fmt::format("line {} ({}) as the header", above_.back().number, excerpt(above_.back().line)));
    }
    if (table_.labelled) add(fmt::format("column {} as labels", table_.numbers.begin));
    if (!taken.empty()) table_.notes.push_back(taken);
  }

  const MappedFile& file_;
  const TextLayout& given_;
  std::vector<Row> rows_;
  std::span<const Row> above_;
  std::span<const Row> data_;
  Table table_;
};

}  // namespace

Table find_table(const MappedFile& file, const TextLayout& given) { return Finder(file, given).take(); }

}  // namespace bsp::io::delimited
