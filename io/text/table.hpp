// Working out where the numbers of a delimited text lie.
#pragma once

#include <bsp/io/fields.hpp>
#include <bsp/io/shape.hpp>

#include "io/mapped_file.hpp"

namespace bsp::io::delimited {

/// Where a field of each row goes: to that column of the matrix, or for one of these three values, nowhere.
using Slot = std::int64_t;
/// The field is a label, or the user has left it out, so it may hold anything.
inline constexpr Slot ignored = -1;
/// The column was left out because it holds only words, or nothing, at the top of the file. The rest must agree.
inline constexpr Slot only_words = -2;
inline constexpr Slot only_empty = -3;

struct Table {
  /// What a row of nothing but empty cells is. Nothing in the file may tell, and then such a row is refused.
  enum class EmptyRows : std::uint8_t { skipped, nan, refused };

  Dialect dialect;
  /// The offset of the first row of data, and its line.
  std::size_t start = 0;
  std::size_t first_line = 0;
  /// The lines at the top that the user has said to pass over.
  std::size_t skipped_lines = 0;
  /// One for each field of a row.
  std::vector<Slot> slots;
  /// The columns of the matrix.
  std::size_t cols = 0;
  EmptyRows empty_rows = EmptyRows::refused;
  /// The user has said so, and every line that starts with # is then a comment.
  bool has_no_labels = false;
  /// The header's names for the columns of the matrix. It is empty if there is no header.
  std::vector<std::string_view> names;
  /// What was taken as a title, a header or labels, and any other reading that was passed over.
  std::vector<std::string> notes;

  /// Returns true if `line`, which starts with #, has the width and the numbers of a row.
  [[nodiscard]] bool looks_like_a_row(std::string_view line) const;
  /// Returns true if the table has labels, and `line` is no row only because of a cell such as "?" after a label that
  /// starts with #. To skip such a line as a comment might lose a row.
  [[nodiscard]] bool looks_like_a_bad_row(std::string_view line) const;
  /// Returns true if `line` holds nothing but the separators of one row.
  [[nodiscard]] bool is_empty_row(std::string_view line) const;
  /// Returns true if `line`, which lies at or after `start`, is a row of the matrix.
  [[nodiscard]] bool is_row(std::string_view line) const;
};

/// Judges from the top of the file. Throws InputError if it holds no numbers, or can be read in two ways.
Table find_table(const MappedFile& file, const TextLayout& given);

}  // namespace bsp::io::delimited
