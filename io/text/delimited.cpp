// Matrices as delimited text: .csv, .tsv and .txt.
#include <fmt/format.h>
#include <strings.h>

#include <array>
#include <utility>

#include "io/format.hpp"
#include "io/ordered_encoding.hpp"
#include "io/text/chunks.hpp"
#include "io/text/number.hpp"
#include "io/text/sparse_text.hpp"
#include "io/text/table.hpp"

namespace bsp::io {

namespace delimited {
namespace {

using Kind = Field::Kind;
using Mark = Field::Mark;

/// What can be judged only once the whole text is read.
struct Findings {
  /// The first number that has each mark.
  std::array<std::string_view, 4> marked{};
  /// The first integer that a double could not hold exactly.
  std::string_view rounded_integer;
  std::size_t empty_cells = 0;
  std::size_t empty_rows = 0;
  /// Comments that have the fields of a row, in a table without labels.
  std::size_t row_like_comments = 0;
  std::string_view last_row;
  /// Whether some number has a point that cannot group thousands. It is sought only between semicolons.
  bool has_decimal_point = false;

  [[nodiscard]] std::string_view with(Mark mark) const { return marked[static_cast<std::size_t>(mark)]; }

  void add(const Findings& later) {
    for (std::size_t mark = 0; mark < marked.size(); ++mark) {
      if (marked[mark].empty()) marked[mark] = later.marked[mark];
    }
    if (rounded_integer.empty()) rounded_integer = later.rounded_integer;
    if (!later.last_row.empty()) last_row = later.last_row;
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
        table_(find_table(*file_, options.layout_of(file_->path))),
        decimal_(table_.dialect.decimal),
        separator_(table_.dialect.separator),
        reads_every_field_(table_.cols == table_.slots.size() && std::ranges::is_sorted(table_.slots)),
        chunks_(file_->text(), table_.start, options.threads,
                [this](std::string_view line) { return table_.is_row(line); }) {
    if (chunks_.total() == 0) throw InputError(file_->path, "holds no rows of numbers");
    // Every field takes a byte. Without this, one wide row above many short ones would claim a huge matrix.
    if (table_.cols > file_->bytes().size() / chunks_.total()) {
      std::vector<double> row(table_.cols);
      for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) read_chunk(chunk, row.data(), 0);
    }
  }

  [[nodiscard]] Shape shape() const override { return {chunks_.total(), table_.cols}; }

  [[nodiscard]] Facts facts() const override {
    return {{"format", "delimited text"}, {"separator", fmt::format("{:?}", separator_)}};
  }

  [[nodiscard]] std::vector<std::string_view> column_names() const override { return table_.names; }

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
    if (all.empty_rows != 0) {
      notes.push_back(table_.empty_rows == Table::EmptyRows::skipped
                          ? fmt::format("skipped {} rows of empty cells; --empty-cells nan keeps them", all.empty_rows)
                          : fmt::format("kept {} rows of empty cells; --empty-cells skip drops them", all.empty_rows));
    }
    if (all.row_like_comments != 0)
      notes.push_back(fmt::format("skipped {} comments that look like rows; with --label-column yes they are rows",
                                  all.row_like_comments));
    if (const std::string_view label = total_in(all.last_row); !label.empty())
      notes.push_back(fmt::format("the last row is labelled {}, and was read as data like the others", excerpt(label)));
    for (const std::string& note : notes) options.note(file_->path.string() + ": " + note);
  }

 private:
  Findings read_chunk(std::size_t chunk, double* row, std::size_t stride) const {
    Findings findings;
    if (chunk == 0) {
      for (LineCursor above(file_->text(), {0, table_.start}, table_.skipped_lines); const auto line = above.next();)
        require_no_bad_row(*line);
    }
    for (LineCursor lines = chunks_.lines(chunk); const auto line = lines.next();) {
      const bool is_empty = table_.is_empty_row(*line);
      if (table_.is_row(*line)) {
        if (is_empty && table_.empty_rows == Table::EmptyRows::refused)
          refuse(*line, " has only empty cells, which may be NaN or padding; give --empty-cells nan or skip");
        if (!read_plain_row(*line, row, findings)) read_row(*line, row, findings);
        findings.last_row = *line;
        row += stride;
      } else if (is_comment(*line) && separator_ != ' ' && table_.looks_like_a_row(*line)) {
        ++findings.row_like_comments;
      } else {
        require_no_bad_row(*line);
      }
      if (is_empty) ++findings.empty_rows;
    }
    return findings;
  }

  void require_no_bad_row(std::string_view line) const {
    if (table_.looks_like_a_bad_row(line))
      refuse(line,
             " may be a comment or a row with a missing value; write that value as NA, or put a space after the #");
  }

  /// The fast way, for a row of bare numbers that can add nothing to the findings.
  bool read_plain_row(std::string_view line, double* row, const Findings& findings) const {
    const bool is_settled = !findings.with(Mark::point).empty() && (separator_ != ';' || findings.has_decimal_point);
    if (decimal_ == ',' || !reads_every_field_ ||
        (!is_settled && (separator_ == ';' || line.find('.') != std::string_view::npos)))
      return false;
    for (std::size_t index = 0; index + 1 < table_.cols; ++index) {
      if (!take_number_before(separator_, line, row[index])) return false;
    }
    return take_number(line, row[table_.cols - 1]) && line.empty() &&
           (!findings.rounded_integer.empty() || std::none_of(row, row + table_.cols, is_past_exact_integers));
  }

  void read_row(std::string_view line, double* row, Findings& findings) const {
    const std::vector<Slot>& slots = table_.slots;
    FieldCursor cursor(line, table_.dialect);
    std::size_t index = 0;
    for (Field field; cursor.next(field); ++index) {
      const Slot slot = index < slots.size() ? slots[index] : only_empty;
      if (slot != ignored && !fits(slot, field.kind)) reject(line, index, field.text);
      if (slot < 0) continue;
      if (field.kind == Kind::empty) ++findings.empty_cells;
      if (auto& first = findings.marked[static_cast<std::size_t>(field.mark)]; first.empty()) first = field.text;
      if (separator_ == ';' && field.mark == Mark::point && !findings.has_decimal_point)
        findings.has_decimal_point = !is_grouped(field.text, '.');
      if (findings.rounded_integer.empty() && is_rounded_integer(field.text, field.value))
        findings.rounded_integer = field.text;
      row[slot] = field.value;
    }
    if (index < slots.size() && slots[index] != only_empty) reject_width(line, index);
  }

  static bool fits(Slot slot, Kind kind) {
    if (slot == only_empty) return kind == Kind::empty;
    return kind != (slot == only_words ? Kind::number : Kind::text);
  }

  /// Returns the label of a row that sums up the others, or nothing.
  [[nodiscard]] std::string_view total_in(std::string_view line) const {
    for (const Field& field : split_fields(line, table_.dialect, 4)) {
      for (const char* word : {"total", "total:", "totals", "grand total", "sum"}) {
        if (field.text.size() == std::strlen(word) && ::strncasecmp(field.text.data(), word, field.text.size()) == 0)
          return field.text;
      }
    }
    return {};
  }

  [[noreturn]] void reject_width(std::string_view line, std::size_t width) const {
    if (std::ranges::count(line, '"') % 2 != 0) refuse(line, " ends inside quotes; a label cannot hold a line break");
    refuse(line, fmt::format(" has {} fields, and line {} has {}", width, table_.first_line, table_.slots.size()));
  }

  /// Refuses field `index` of `line`, with the flag that gets past it if there is one.
  [[noreturn]] void reject(std::string_view line, std::size_t index, std::string_view text) const {
    const std::vector<Field> fields = split_fields(line, table_.dialect);
    if (fields.size() != table_.slots.size()) reject_width(line, fields.size());
    const auto refuse_field = [&](const std::string& cause) {
      refuse(line, fmt::format(", field {}: {}", index + 1, cause));
    };
    if (table_.slots[index] == only_empty)
      refuse_field(excerpt(text) +
                   " lies in a column that is empty at the top of the file; choose the columns with --columns");
    if (table_.slots[index] == only_words)
      refuse_field(fmt::format("{} lies in a column of words; --columns ^{} leaves it out", excerpt(text), index + 1));
    std::string hint;
    if (table_.cols > 1) {
      hint = index == 0 ? "; if the column holds labels, give --label-column yes"
                        : fmt::format("; if the column holds labels, give --columns ^{}", index + 1);
    }
    if (table_.names.empty() && line.data() == file_->text().data() + table_.start && is_number_below(line, index))
      hint = "; if the line is a header, give --header-row yes";
    if (!decimal_ && text.find_first_not_of("+-0123456789.,") == std::string_view::npos &&
        std::ranges::count_if(text, [](char letter) { return letter == ',' || letter == '.'; }) > 1) {
      hint = "; if it has thousands separators, name the decimal mark with --decimal";
    }
    refuse(line, fmt::format(", field {}: {}{}", index + 1, not_a_number(text), hint));
  }

  [[nodiscard]] bool is_number_below(std::string_view line, std::size_t index) const {
    LineCursor lines(file_->text().substr(static_cast<std::size_t>(line.data() - file_->text().data())));
    lines.next();
    const std::vector<Field> below = split_fields(lines.next().value_or(""), table_.dialect, index + 1);
    return below.size() > index && below[index].kind != Kind::text;
  }

  void require_one_decimal(const Findings& all) const {
    const std::string_view comma = all.with(Mark::comma).empty() ? all.with(Mark::grouped) : all.with(Mark::comma);
    // A fixed number of decimals leaves no number without a point, and thousands leave those below 1000.
    if (const std::string_view point = all.with(Mark::point);
        separator_ == ';' && !point.empty() && !all.has_decimal_point && !all.with(Mark::none).empty()) {
      refuse(point, fmt::format(": the point in {} may be decimal or group thousands; give --decimal . or --decimal ,",
                                point));
    }
    if (comma.empty()) return;
    if (!all.with(Mark::point).empty()) {
      refuse(comma, fmt::format(": {} has a comma, and {} a point; name the decimal mark with --decimal", comma,
                                all.with(Mark::point)));
    }
    // Semicolons are the choice of those who write decimal commas.
    if (all.with(Mark::comma).empty() && separator_ != ';') {
      refuse(comma, fmt::format(": the comma in {} may be decimal or group thousands; give --decimal , or --decimal .",
                                comma));
    }
  }

  [[noreturn]] void refuse(std::string_view part, const std::string& rest) const {
    throw InputError(file_->path, fmt::format("line {}{}", line_number(file_->text(), part), rest));
  }

  SharedFile file_;
  Table table_;
  std::optional<char> decimal_;
  char separator_;
  bool reads_every_field_;
  Chunks chunks_;
};

std::unique_ptr<MatrixSource> open(SharedFile file, const ReadOptions& options) {
  const TextLayout& given = options.layout_of(file->path);
  auto sparse = given.skipped_lines == 0 ? open_octave(file) : nullptr;
  if (!sparse && given.columns.empty() && given.skipped_lines == 0) sparse = open_libsvm(file);
  if (!sparse) return std::make_unique<DelimitedSource>(std::move(file), options);
  if (!given.columns.empty())
    throw InputError(file->path, "is a sparse matrix, and --columns applies to delimited text");
  return sparse;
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
