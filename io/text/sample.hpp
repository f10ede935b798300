// The lines at the top of a delimited text, from which its layout is judged.
#pragma once

#include <algorithm>
#include <cmath>

#include <bsp/io/fields.hpp>
#include <bsp/io/shape.hpp>

#include "io/mapped_file.hpp"

namespace bsp::io::delimited {

struct Row {
  /// Fields past this many are counted and not kept, and are taken for numbers.
  static constexpr std::size_t most_kept = 4096;

  Row(std::string_view whole_line, std::size_t line_number, const Dialect& dialect);

  [[nodiscard]] Field at(std::size_t column) const;
  [[nodiscard]] std::size_t count(Field::Kind kind) const {
    return static_cast<std::size_t>(std::ranges::count(fields, kind, &Field::kind));
  }

  std::string_view line;
  std::size_t number = 0;
  std::size_t width = 0;
  std::vector<Field> fields;
  /// From the first field that is not empty to the last.
  Range filled;
};

struct Sample {
  /// Throws InputError if the separator is in doubt.
  Sample(const MappedFile& file, const TextLayout& given);

  Dialect dialect;
  /// Every line that is not blank, with comments and rows of empty cells.
  std::vector<Row> rows;
};

inline bool is_finite(const Field& field) { return field.kind == Field::Kind::number && std::isfinite(field.value); }

/// Returns true for a line such as "#ff0,1.5,2", which is neither a remark nor a row of numbers that has been
/// commented out. Between blanks it could be a setting, such as "#step 0.01", and so does not count.
bool starts_with_a_hash_label(std::string_view line, const Dialect& dialect);

/// Returns one field of each row, leaving out the rows of empty cells.
std::vector<Field> column_of(std::span<const Row> rows, std::size_t column);

/// Returns true if `fields` are numbers that rise, each by `most` at most, as the names of columns and rows often do.
bool rises(std::span<const Field> fields, double most);

/// Returns true if `fields` are the whole numbers from 0 or from 1 on.
bool counts_up(std::span<const Field> fields);

/// Returns true if cutting `rows` at every single space gives them all one width, with empty cells that cutting them
/// at runs of blanks would lose. Columns that line up show that the spaces are padding.
bool may_hide_empty_cells(std::span<const Row> rows);

}  // namespace bsp::io::delimited
