#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <bsp/io/shape.hpp>

#include "io/mapping.hpp"

namespace bsp::io {

/// Throws InputError if the file's first bytes show that it is not UTF-8 text.
void require_text(const MappedFile& file);

/// The lines of a text that start inside a range of its bytes, so that adjacent ranges share out every line once.
/// A line ends at LF, CRLF or CR. A byte-order mark is not part of the first.
class LineCursor {
 public:
  /// The first `skipped_lines` of the text belong to no range.
  LineCursor(std::string_view text, Range bytes, std::size_t skipped_lines = 0);
  explicit LineCursor(std::string_view text) : LineCursor(text, {0, text.size()}) {}

  std::optional<std::string_view> next();

  /// The number, from 1, of the line last returned. It counts from the top of the text, so keep it for errors.
  [[nodiscard]] std::size_t line_number() const;

 private:
  std::string_view take_line();

  std::string_view text_;
  std::size_t end_;
  std::size_t position_ = 0;
  std::size_t line_start_ = 0;
  /// The first LF at or after `position_`, once looked for. Without it a file of bare CRs takes quadratic time.
  std::optional<std::size_t> next_feed_;
};

}  // namespace bsp::io
