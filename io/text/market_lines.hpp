// The lines that follow the header of a Matrix Market file.
#pragma once

#include <fmt/format.h>

#include <mutex>
#include <vector>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>
#include <bsp/io/market_header.hpp>
#include <bsp/io/sparse.hpp>

#include "io/text/number.hpp"

namespace bsp::io::market {

using Symmetry = MarketHeader::Symmetry;

inline bool is_entry(std::string_view line) {
  line = trim_front(line);
  return !line.empty() && line.front() != '%';
}

/// Takes a few digits and the letter `after`. With no check for overflow, it is faster than from_chars.
inline bool take_index_before(char after, std::string_view& text, std::size_t& index) {
  constexpr std::size_t most_digits = 18;
  std::size_t size = 0;
  if (text.size() <= most_digits) return false;
  for (; size < most_digits && static_cast<unsigned char>(text[size] - '0') < 10; ++size)
    index = 10 * index + (text[size] - '0');
  const bool is_ended = text[size] == after;
  text.remove_prefix(size + 1);
  return is_ended;
}

/// Takes a value and its line end. It leaves a value that may be a rounded integer to the slower, careful path.
inline bool take_plain_value(std::string_view& text, double& value) {
  return take_number_before('\n', text, value) && !is_past_exact_integers(value);
}

/// Parses the lines of one file, and throws InputError for a bad one. Threads may call it at once.
class Lines {
 public:
  /// `text` is the whole file, and must outlive this object.
  Lines(std::string_view text, const MarketHeader& header, std::filesystem::path file)
      : text_(text), header_(header), file_(std::move(file)) {}

  /// Adds the entry on `line` to `entries`, with its mirror image if the file leaves that out. Returns false for a
  /// comment or an empty line.
  bool take_entry(std::string_view line, std::vector<SparseEntry>& entries) const {
    if (!is_entry(line)) return false;
    const auto [row, col, value] = parse(line);
    add(row, col, value, entries);
    return true;
  }

  /// Does the same for the line at the start of `rest`, and takes it off. Returns false, with `rest` in any state,
  /// unless the line holds only valid numbers with single spaces between them.
  bool take_plain_entry(std::string_view& rest, std::vector<SparseEntry>& entries) const {
    SparseEntry entry;
    const bool is_plain =
        take_index_before(' ', rest, entry.row) && take_index_before(header_.pattern ? '\n' : ' ', rest, entry.col) &&
        (header_.pattern || take_plain_value(rest, entry.value)) && entry.row - 1 < header_.shape.rows &&
        entry.col - 1 < header_.shape.cols && (header_.symmetry != Symmetry::skew || entry.row != entry.col);
    if (is_plain) add(entry.row - 1, entry.col - 1, entry.value, entries);
    return is_plain;
  }

  /// Returns the number that `rest` holds, which is the end of a line.
  [[nodiscard]] double last_value(std::string_view rest) const {
    double value = 0;
    const std::string_view word = rest = trim(rest);
    if (!(take_number(rest, value) && rest.empty()) && !parse_number(word, value))
      refuse(word, word.empty() ? "the value is missing" : not_a_number(word));
    if (is_rounded_integer(word, value)) {
      const std::lock_guard lock(mutex_);
      if (rounded_integer_.empty() || word.data() < rounded_integer_.data()) rounded_integer_ = word;
    }
    return value;
  }

  [[nodiscard]] double mirror(double value) const { return header_.symmetry == Symmetry::skew ? -value : value; }

  /// Returns the first integer so far that a double could not hold exactly, or "".
  [[nodiscard]] std::string_view rounded_integer() const { return rounded_integer_; }

 private:
  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const {
    throw InputError(file_, fmt::format("line {}: {}", line_number(text_, part), cause));
  }

  std::size_t take_index(std::string_view& rest, std::size_t size, std::string_view role) const {
    std::size_t index = 0;
    std::string_view start = rest = trim_front(rest);
    if (!take_number(rest, index) || !(rest.empty() || is_blank(rest.front()))) {
      refuse(start, fmt::format("expected a {}, and found {}", role, excerpt(take_word(start))));
    }
    if (index - 1 >= size) refuse(start, fmt::format("{0} {1} lies outside {0}s 1 to {2}", role, index, size));
    return index - 1;
  }

  [[nodiscard]] SparseEntry parse(std::string_view line) const {
    SparseEntry entry;
    entry.row = take_index(line, header_.shape.rows, "row");
    entry.col = take_index(line, header_.shape.cols, "column");
    if (!header_.pattern) entry.value = last_value(line);
    if (header_.pattern && !trim(line).empty()) refuse(line, "the entries of a pattern have no values");
    if (header_.symmetry == Symmetry::skew && entry.row == entry.col && entry.value != 0) {
      refuse(line, "a skew-symmetric matrix has zeros on its diagonal");
    }
    return entry;
  }

  /// It takes the fields one by one, because a copy of a whole entry would wait for the stores that have just made it.
  void add(std::size_t row, std::size_t col, double value, std::vector<SparseEntry>& entries) const {
    entries.emplace_back(row, col, value);
    if (header_.symmetry != Symmetry::general && row != col) entries.emplace_back(col, row, mirror(value));
  }

  std::string_view text_;
  MarketHeader header_;
  std::filesystem::path file_;
  mutable std::mutex mutex_;
  mutable std::string_view rounded_integer_;
};

}  // namespace bsp::io::market
