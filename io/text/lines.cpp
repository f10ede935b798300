#include <algorithm>

#include <bsp/io/lines.hpp>

namespace bsp::io {

std::size_t line_number(std::string_view text, std::string_view part) {
  const auto offset = static_cast<std::size_t>(part.data() - text.data());
  std::size_t number = 0;
  for (LineCursor lines(text, {0, std::min(offset + 1, text.size())}); lines.next();) ++number;
  return std::max<std::size_t>(number, 1);
}

LineCursor::LineCursor(std::string_view text, Range bytes, std::size_t skipped_lines) : text_(text), end_(bytes.end) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
  for (; skipped_lines > 0 && position_ < text.size(); --skipped_lines) take_line();
  if (bytes.begin > position_) {
    // What is left of a line that began in an earlier range may fill this one, and many more.
    const std::size_t feed = text.substr(0, bytes.end).find('\n', bytes.begin - 1);
    const std::size_t end = std::min(feed, text.substr(0, std::min(feed, bytes.end)).find('\r', bytes.begin - 1));
    position_ = std::min(end, bytes.end);
    if (end != std::string_view::npos) take_line();
  }
}

std::optional<std::string_view> LineCursor::next() {
  if (position_ >= end_) return std::nullopt;
  return take_line();
}

std::string_view LineCursor::take_line() {
  // Each search is bounded, so that the cursors of a large text do not each run to its end.
  constexpr std::size_t reach = std::size_t{64} << 10;
  const auto advance = [&](std::size_t& found, char wanted, std::size_t from) {
    if (found > from) return;
    const std::string_view window = text_.substr(from, reach);
    found = from + std::min(window.find(wanted), window.size());
  };
  std::size_t end = position_;
  do {
    advance(next_feed_, '\n', end);
    advance(next_return_, '\r', end);
    end = std::min(next_feed_, next_return_);
  } while (end < text_.size() && text_[end] != '\n' && text_[end] != '\r');
  line_start_ = position_;
  position_ = end + (end + 1 < text_.size() && text_[end] == '\r' && text_[end + 1] == '\n' ? 2 : 1);
  return text_.substr(line_start_, end - line_start_);
}

}  // namespace bsp::io
