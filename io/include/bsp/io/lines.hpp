#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Internal. Throws InputError if the first bytes show that `file` is not UTF-8 text.
void require_text(std::string_view text, const std::filesystem::path& file);

/// The number, from 1, of the line in which `part` of `text` starts. It counts from the top, so keep it for errors.
std::size_t line_number(std::string_view text, std::string_view part);

/// The lines of a text that start inside a range of its bytes, so that adjacent ranges share out every line once.
/// A line ends at LF, CRLF or CR. A byte-order mark is not part of the first.
class LineCursor {
 public:
  /// The first `skipped_lines` of the text belong to no range.
  LineCursor(std::string_view text, Range bytes, std::size_t skipped_lines = 0);
  explicit LineCursor(std::string_view text) : LineCursor(text, {0, text.size()}) {}

  std::optional<std::string_view> next();

  /// Of the line last returned.
  [[nodiscard]] std::size_t line_number() const { return io::line_number(text_, text_.substr(line_start_)); }
  /// The offset of the next line.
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
