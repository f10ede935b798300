#pragma once

#include <vector>

#include <bsp/io/lines.hpp>
#include <bsp/io/parallel.hpp>

namespace bsp::io {

/// A text cut into chunks of lines, with the items that come before each, so that threads can decode them apart.
class Chunks {
 public:
  static constexpr std::size_t chunk_bytes = std::size_t{1} << 20;

  /// `count(line)` says how many items a line holds.
  template <class Count>
  Chunks(std::string_view text, std::size_t start, int threads, Count count)
      : text_(text), start_(start), items_before_((text.size() - start + chunk_bytes - 1) / chunk_bytes + 1) {
    for_each(threads, [&](std::size_t chunk) {
      std::size_t items = 0;
      for (LineCursor cursor = lines(chunk); const auto line = cursor.next();) items += count(*line);
      items_before_[chunk + 1] = items;
    });
    for (std::size_t chunk = 0; chunk < size(); ++chunk) items_before_[chunk + 1] += items_before_[chunk];
  }

  [[nodiscard]] std::size_t size() const { return items_before_.size() - 1; }
  [[nodiscard]] std::size_t total() const { return items_before_.back(); }
  [[nodiscard]] Range items(std::size_t chunk) const { return {items_before_[chunk], items_before_[chunk + 1]}; }

  [[nodiscard]] LineCursor lines(std::size_t chunk) const {
    const std::size_t begin = start_ + chunk * chunk_bytes;
    return {text_, {begin, std::min(begin + chunk_bytes, text_.size())}};
  }

  /// Calls `work(chunk)` for each. If several throw, the earliest in the text counts.
  template <class Work>
  void for_each(int threads, Work work) const {
    parallel_for(threads, {0, size()}, [&](Range mine) {
      for (std::size_t chunk = mine.begin; chunk < mine.end; ++chunk) work(chunk);
    });
  }

 private:
  std::string_view text_;
  std::size_t start_;
  std::vector<std::size_t> items_before_;
};

}  // namespace bsp::io
