#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Throws InputError, which names `file`, if the first bytes of `text` show that it is not UTF-8 text.
void require_text(std::string_view text, const std::filesystem::path& file);

/// Returns the number, from 1, of the line of `text` in which `part` starts. `part` must point into `text`. The call
/// counts all lines from the top, so keep it for error messages.
std::size_t line_number(std::string_view text, std::string_view part);

/// Walks the lines of a text that start inside a range of its bytes, so that adjacent ranges yield every line exactly
/// once.
///
/// A line ends at LF, CRLF or CR. A byte-order mark is not part of the first line. The text must outlive the cursor.
class LineCursor {
 public:
  /// Stands at the first line that starts in `bytes`. The first `skipped_lines` of the text belong to no range.
  LineCursor(std::string_view text, Range bytes, std::size_t skipped_lines = 0);
  /// Stands at the first line of `text`, and walks all of it.
  explicit LineCursor(std::string_view text) : LineCursor(text, {0, text.size()}) {}

  /// Returns the next line without its line end, or nothing after the last. The line points into the text.
  std::optional<std::string_view> next();

  /// Returns the number, from 1, of the line that next() returned last. It counts all lines from the top.
  [[nodiscard]] std::size_t line_number() const { return io::line_number(text_, text_.substr(line_start_)); }
  /// Returns the offset at which the next line starts.
  [[nodiscard]] std::size_t position() const { return std::min(position_, text_.size()); }

 private:
  std::string_view take_line();

  std::string_view text_;
  std::size_t end_;
  std::size_t position_ = 0;
  std::size_t line_start_ = 0;
  /// The first LF and the first CR at or after `position_`, once looked for. A text seldom has both, and looking for
  /// the absent one in every line would double the time.
  std::size_t next_feed_ = 0;
  std::size_t next_return_ = 0;
};

}  // namespace bsp::io
