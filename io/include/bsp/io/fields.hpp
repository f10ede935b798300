/// \file
/// The tokenizer for delimited text, which matrices and edge lists share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/io/options.hpp>

namespace bsp::io::delimited {

/// One cell of a line.
struct Field {
  /// What a field holds. A `missing` one holds a mark such as NA or NULL.
  enum class Kind : std::uint8_t { empty, text, number, missing };
  /// How a number is spelt. A `grouped` one, such as 1,234, may have a decimal comma or a thousands separator.
  enum class Mark : std::uint8_t { none, point, comma, grouped };

  /// The field without the quotes or blanks around it. It points into the line.
  std::string_view text{};
  /// It is true if the field stood in quotes.
  bool quoted = false;
  /// What this field holds.
  Kind kind = Kind::empty;
  /// How this field's number is spelt.
  Mark mark = Mark::none;
  /// The number. It is NaN for an empty or a missing field.
  double value = 0;

  /// Returns true for a number that is spelt with digits alone, and perhaps a minus.
  [[nodiscard]] bool is_whole() const {
    return kind == Kind::number && text.find_first_not_of("-0123456789") == std::string_view::npos;
  }
};

/// How lines are cut into fields, and how their numbers are read.
struct Dialect {
  /// What stands between fields. A space stands for any run of spaces and tabs, unless `single_blanks` is set.
  char separator = ',';
  /// The decimal mark. If it is set, the other mark may group thousands. Otherwise a point and a comma both serve.
  std::optional<char> decimal{};
  /// Each space ends a field, so that two in a row enclose an empty one.
  bool single_blanks = false;
};

/// Walks the fields of one line. A comment that follows a blank ends the line.
class FieldCursor {
 public:
  /// Stands at the first field of `line`, whose text must outlive the cursor and its fields.
  FieldCursor(std::string_view line, const Dialect& dialect)
      : rest_(line),
        separator_(dialect.separator),
        decimal_(dialect.decimal),
        splits_at_runs_(dialect.separator == ' ' && !dialect.single_blanks) {}

  /// Reads the next field, or returns false at the end of the line.
  bool next(Field& field);

 private:
  void skip_padding();
  /// Passes the separator, or notes the end of the line. Returns false if something else comes first.
  bool end_field(bool is_a_number);
  [[nodiscard]] bool is_at_comment(bool follows_a_number) const;
  bool take_plain_number(Field& field);
  void take_text(Field& field);
  void interpret(Field& field) const;

  std::string_view rest_;
  char separator_;
  std::optional<char> decimal_;
  bool splits_at_runs_;
  bool ended_ = false;
};

/// Returns the first `most` fields of `line`.
std::vector<Field> split_fields(std::string_view line, const Dialect& dialect, std::size_t most = SIZE_MAX);

/// Returns the dialect of `lines`, which come from the top of `file` and are neither blank nor comments.
/// Throws InputError if two separators fit equally well.
Dialect find_dialect(std::span<const std::string_view> lines, const TextLayout& given,
                     const std::filesystem::path& file);

/// Returns the positions, from 0, of the columns that a value of --columns chooses, in its order.
///
/// `names` is the header, and is empty if the file has none. `usual` lists the columns that would be read without the
/// flag, from which a value that only drops columns starts. Throws InputError for a column that does not exist.
std::vector<std::size_t> choose_columns(std::string_view choice, std::span<const Field> names, std::size_t width,
                                        std::vector<std::size_t> usual, const std::filesystem::path& file);

/// Returns true if `text` is like 1,234 or -12,345,678, with `mark` between the groups.
bool is_grouped(std::string_view text, char mark);

/// Returns true if `line` starts with a # that is not one of a spreadsheet's error values, such as `#N/A`.
bool is_comment(std::string_view line);

/// Returns false for a comment, and for a line of nothing but blanks and separators.
bool has_fields(std::string_view line);

}  // namespace bsp::io::delimited
