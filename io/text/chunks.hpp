#pragma once

#include <vector>

#include <bsp/io/lines.hpp>
#include <bsp/io/parallel.hpp>

namespace bsp::io {

/// A text cut into chunks of lines, with the items that come before each, so that threads can decode them apart.
class Chunks {
 public:
  static constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

  /// `is_item(line)` must hold for every line that starts with a digit or a minus.
  template <class IsItem>
  Chunks(std::string_view text, std::size_t start, int threads, IsItem is_item)
      : text_(text), start_(start), items_before_((text.size() - start + chunk_bytes - 1) / chunk_bytes + 1) {
    for_each(threads, [&](std::size_t chunk) {
      std::size_t items = count_plain_lines(chunk);
      if (items == 0) {
        for (LineCursor cursor = lines(chunk); const auto line = cursor.next();) items += is_item(*line) ? 1 : 0;
      }
      items_before_[chunk + 1] = items;
    });
    for (std::size_t chunk = 0; chunk < size(); ++chunk) items_before_[chunk + 1] += items_before_[chunk];
  }

  [[nodiscard]] std::size_t size() const { return items_before_.size() - 1; }
  [[nodiscard]] std::size_t total() const { return items_before_.back(); }
  [[nodiscard]] Range items(std::size_t chunk) const { return {items_before_[chunk], items_before_[chunk + 1]}; }

  [[nodiscard]] LineCursor lines(std::size_t chunk) const { return {text_, bytes(chunk)}; }

  /// Nearly all files are bare numbers, which need no search for the ends of their lines. `take_plain(rest)` takes one
  /// such line off the text, with its end, or returns false. From there on, `take_line(line)` gets the chunk's lines.
  template <class TakePlain, class TakeLine>
  void read(std::size_t chunk, TakePlain take_plain, TakeLine take_line) const {
    Range left{lines(chunk).position(), bytes(chunk).end};
    for (std::string_view rest = text_.substr(left.begin); left.begin < left.end && take_plain(rest);) {
      left.begin = text_.size() - rest.size();
    }
    if (left.begin >= left.end) return;
    for (LineCursor cursor(text_, left); const auto line = cursor.next();) take_line(*line);
  }

  /// Calls `work(chunk)` for each. If several throw, the earliest in the text counts.
  template <class Work>
  void for_each(int threads, Work work) const {
    parallel_for(threads, {0, size()}, [&](Range mine) {
      for (std::size_t chunk = mine.begin; chunk < mine.end; ++chunk) work(chunk);
    });
  }

 private:
  [[nodiscard]] Range bytes(std::size_t chunk) const {
    const std::size_t begin = start_ + chunk * chunk_bytes;
    return {begin, std::min(begin + chunk_bytes, text_.size())};
  }

  /// Zero unless every line starts with a digit or a minus.
  [[nodiscard]] std::size_t count_plain_lines(std::size_t chunk) const;

  std::string_view text_;
  std::size_t start_;
  std::vector<std::size_t> items_before_;
};

}  // namespace bsp::io
