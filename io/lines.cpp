#include "io/lines.hpp"

#include <algorithm>

#include <bsp/io/error.hpp>

namespace bsp::io {

void require_text(const MappedFile& file) {
  const std::string_view start = file.text().substr(0, 1024);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw InputError(file.path, "is UTF-16 text; save it as UTF-8");
  }
  if (start.starts_with("\x1f\x8b")) throw InputError(file.path, "is compressed with gzip; unpack it first");
  if (start.find('\0') != std::string_view::npos)
    throw InputError(file.path, "holds zero bytes, so it is not UTF-8 text");
}

LineCursor::LineCursor(std::string_view text, Range bytes, std::size_t skipped_lines) : text_(text), end_(bytes.end) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
  for (; skipped_lines > 0 && position_ < text.size(); --skipped_lines) take_line();
  if (bytes.begin > position_) {
    position_ = bytes.begin - 1;
    take_line();  // The rest of a line that began in an earlier range.
  }
}

std::optional<std::string_view> LineCursor::next() {
  if (position_ >= end_) return std::nullopt;
  return take_line();
}

std::string_view LineCursor::take_line() {
  if (!next_feed_ || *next_feed_ < position_) next_feed_ = std::min(text_.find('\n', position_), text_.size());
  std::string_view line = text_.substr(position_, *next_feed_ - position_);
  line = line.substr(0, line.find('\r'));
  line_start_ = position_;
  position_ += line.size();
  position_ += text_.substr(position_, 2) == "\r\n" ? 2 : 1;
  return line;
}

std::size_t LineCursor::line_number() const {
  std::size_t number = 1;
  for (LineCursor earlier(text_, {0, line_start_}); earlier.next();) ++number;
  return number;
}

}  // namespace bsp::io
