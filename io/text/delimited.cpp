// Matrices as delimited text: .csv, .tsv and .txt.
#include <fmt/format.h>

#include <array>
#include <utility>

#include "io/format.hpp"
#include "io/ordered_encoding.hpp"
#include "io/text/chunks.hpp"
#include "io/text/fields.hpp"
#include "io/text/number.hpp"
#include "io/text/table.hpp"

namespace bsp::io {

namespace delimited {
namespace {

using Mark = Field::Mark;

/// What can be judged only once the whole text is read.
struct Findings {
  /// The first number that has each mark.
  std::array<std::string_view, 4> marked{};
  /// The first integer that a double could not hold exactly.
  std::string_view rounded_integer;
  std::size_t empty_cells = 0;
  std::size_t empty_rows = 0;
  /// Comments that have the fields of a row, in a table whose labels might start with #.
  std::size_t row_like_comments = 0;
  /// Whether some number has a point that cannot group thousands. It is sought only between semicolons.
  bool has_decimal_point = false;

  [[nodiscard]] std::string_view with(Mark mark) const { return marked[static_cast<std::size_t>(mark)]; }

  void add(const Findings& later) {
    for (std::size_t mark = 0; mark < marked.size(); ++mark) {
      if (marked[mark].empty()) marked[mark] = later.marked[mark];
    }
    if (rounded_integer.empty()) rounded_integer = later.rounded_integer;
    empty_cells += later.empty_cells;
    empty_rows += later.empty_rows;
    row_like_comments += later.row_like_comments;
    has_decimal_point = has_decimal_point || later.has_decimal_point;
  }
};

class DelimitedSource final : public MatrixSource {
 public:
  DelimitedSource(SharedFile file, const ReadOptions& options)
      : file_(std::move(file)),
        decimal_(options.text.decimal),
        table_(find_table(*file_, options.text)),
        chunks_(file_->text(), table_.start, options.threads, has_fields) {
    // Every field takes a byte. Without this, one wide row above many short ones would claim a huge matrix.
    if (table_.numbers.size() > file_->bytes().size() / chunks_.total()) {
      std::vector<double> row(table_.numbers.size());
      for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) read_chunk(chunk, row.data(), 0);
    }
  }

  [[nodiscard]] Shape shape() const override { return {chunks_.total(), table_.numbers.size()}; }

  [[nodiscard]] Facts facts() const override {
    return {{"format", "delimited text"}, {"separator", fmt::format("{:?}", table_.separator)}};
  }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    const std::size_t cols = shape().cols;
    std::vector<Findings> found(chunks_.size());
    chunks_.for_each(options.threads, [&](std::size_t chunk) {
      const Range rows = chunks_.items(chunk);
      PageClaimer(values).claim({rows.begin * cols, rows.end * cols});
      found[chunk] = read_chunk(chunk, values.data() + rows.begin * cols, cols);
    });
    Findings all;
    for (const Findings& findings : found) all.add(findings);
    if (!decimal_) require_one_decimal(all);
    if (const std::string_view word = all.rounded_integer; !word.empty())
      report_rounded_integer(options, file_->path, describe_rounded_integer(word, line_number(file_->text(), word)));
    if (!options.note) return;
    std::vector<std::string> notes = table_.notes;
    if (all.empty_cells != 0) notes.push_back(fmt::format("read {} empty cells as NaN", all.empty_cells));
    if (all.empty_rows != 0) notes.push_back(fmt::format("skipped {} rows of empty cells", all.empty_rows));
    if (all.row_like_comments != 0) {
      notes.push_back(fmt::format("skipped {} rows that start with # as comments; quote such a label to keep its row",
                                  all.row_like_comments));
    }
    for (const std::string& note : notes) options.note(file_->path.string() + ": " + note);
  }

 private:
  Findings read_chunk(std::size_t chunk, double* row, std::size_t stride) const {
    Findings findings;
    for (LineCursor lines = chunks_.lines(chunk); const auto line = lines.next();) {
      if (has_fields(*line)) {
        if (!read_plain_row(*line, row, findings)) read_row(*line, row, findings);
        row += stride;
      } else if (line->starts_with(table_.separator) && table_.separator != ' ') {
        ++findings.empty_rows;
      } else if (table_.labelled && line->starts_with('#') &&
                 std::cmp_equal(std::ranges::count(*line, table_.separator) + 1, table_.fields)) {
        ++findings.row_like_comments;
      }
    }
    return findings;
  }

  /// The fast way, for a row of bare numbers that can add nothing to the findings.
  bool read_plain_row(std::string_view line, double* row, const Findings& findings) const {
    const bool is_settled =
        !findings.with(Mark::point).empty() && (table_.separator != ';' || findings.has_decimal_point);
    if (decimal_ == ',' || table_.numbers.size() != table_.fields ||
        (!is_settled && (table_.separator == ';' || line.find('.') != std::string_view::npos)))
      return false;
    for (std::size_t index = 0; index + 1 < table_.fields; ++index) {
      if (!take_number_before(table_.separator, line, row[index])) return false;
    }
    return take_number(line, row[table_.fields - 1]) && line.empty() &&
           (!findings.rounded_integer.empty() || std::none_of(row, row + table_.fields, is_past_exact_integers));
  }

  void read_row(std::string_view line, double* row, Findings& findings) const {
    const Range numbers = table_.numbers;
    FieldCursor cursor(line, table_.separator, decimal_);
    std::size_t index = 0;
    bool stray = false;
    for (Field field; cursor.next(field); ++index) {
      if (index < numbers.begin || index >= numbers.end) {
        const bool is_label = table_.labelled && index + 1 == numbers.begin;
        stray = stray || (field.kind != Field::Kind::empty && !is_label);
        continue;
      }
      if (field.kind == Field::Kind::text) reject(line, index, field.text);
      if (field.kind == Field::Kind::empty) ++findings.empty_cells;
      if (auto& first = findings.marked[static_cast<std::size_t>(field.mark)]; first.empty()) first = field.text;
      if (table_.separator == ';' && field.mark == Mark::point && !findings.has_decimal_point)
        findings.has_decimal_point = !is_grouped(field.text, '.');
      if (findings.rounded_integer.empty() && is_rounded_integer(field.text, field.value))
        findings.rounded_integer = field.text;
      row[index - numbers.begin] = field.value;
    }
    if (index < numbers.end || (stray && index != table_.fields)) {
      refuse(line, fmt::format(" has {} fields, and line {} has {}", index, table_.first_line, table_.fields));
    }
    if (stray) refuse(line, " has a value in a column that is empty at the top of the file; give that column a header");
  }

  [[noreturn]] void reject(std::string_view line, std::size_t index, std::string_view text) const {
    std::string hint;
    if (!table_.has_header && line.data() == file_->text().data() + table_.start)
      hint = "; if the line is a header, give --header-row yes";
    if (index == 0) hint += "; if the column holds labels, give --label-column yes";
    if (!decimal_ && text.find_first_not_of("+-0123456789.,") == std::string_view::npos &&
        std::ranges::count_if(text, [](char letter) { return letter == ',' || letter == '.'; }) > 1) {
      hint = "; if it has thousands separators, name the decimal mark with --decimal";
    }
    refuse(line, fmt::format(", field {}: {}{}", index + 1, not_a_number(text), hint));
  }

  void require_one_decimal(const Findings& all) const {
    const std::string_view comma = all.with(Mark::comma).empty() ? all.with(Mark::grouped) : all.with(Mark::comma);
    // A fixed number of decimals leaves no number without a point, and thousands leave those below 1000.
    if (const std::string_view point = all.with(Mark::point);
        table_.separator == ';' && !point.empty() && !all.has_decimal_point && !all.with(Mark::none).empty()) {
      refuse(point, fmt::format(": the point in {} may be decimal or group thousands; give --decimal . or --decimal ,",
                                point));
    }
    if (comma.empty()) return;
    if (!all.with(Mark::point).empty()) {
      refuse(comma, fmt::format(": {} has a comma, and {} a point; name the decimal mark with --decimal", comma,
                                all.with(Mark::point)));
    }
    // Semicolons are the choice of those who write decimal commas.
    if (all.with(Mark::comma).empty() && table_.separator != ';') {
      refuse(comma, fmt::format(": the comma in {} may be decimal or group thousands; give --decimal , or --decimal .",
                                comma));
    }
  }

  [[noreturn]] void refuse(std::string_view part, const std::string& rest) const {
    throw InputError(file_->path, fmt::format("line {}{}", line_number(file_->text(), part), rest));
  }

  SharedFile file_;
  std::optional<char> decimal_;
  Table table_;
  Chunks chunks_;
};

std::unique_ptr<MatrixSource> open(SharedFile file, const ReadOptions& options) {
  return std::make_unique<DelimitedSource>(std::move(file), options);
}

template <char separator>
void encode(const ConstMatrixRef& values, Appender& out, const WriteOptions& options) {
  if (values.cols == 0) return;
  encode_in_order(out, {values.rows, values.cols}, options.threads, [&](Range rows, std::vector<std::byte>& text) {
    put_rows(text, part_of(values, {rows, {0, values.cols}}), separator);
  });
}

}  // namespace
}  // namespace delimited

extern const Format csv_format{.extension = ".csv", .open_matrix = delimited::open, .encode = delimited::encode<','>};
extern const Format tsv_format{.extension = ".tsv", .open_matrix = delimited::open, .encode = delimited::encode<'\t'>};
extern const Format txt_format{.extension = ".txt", .open_matrix = delimited::open, .encode = delimited::encode<' '>};

}  // namespace bsp::io
