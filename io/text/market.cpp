// Matrix Market: .mtx.
#include <fmt/format.h>

#include <deque>
#include <future>
#include <mutex>

#include <bsp/io/market_header.hpp>

#include "io/format.hpp"
#include "io/ordered_encoding.hpp"
#include "io/text/chunks.hpp"
#include "io/text/number.hpp"

namespace bsp::io {

namespace market {
namespace {

using Symmetry = MarketHeader::Symmetry;

bool is_entry(std::string_view line) {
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

class MarketSource final : public MatrixSource {
 public:
  MarketSource(SharedFile file, const ReadOptions& options)
      : file_(std::move(file)),
        header_(file_->text(), file_->path),
        chunks_(file_->text(), header_.body, options.threads, is_entry) {
    if (chunks_.total() == header_.entries) return;
    throw InputError(file_->path, fmt::format("{}: its size line promises {} entries, one on each line, and it has {}",
                                              chunks_.total() < header_.entries ? "is cut short" : "is too long",
                                              header_.entries, chunks_.total()));
  }

  [[nodiscard]] Shape shape() const override { return header_.shape; }

  [[nodiscard]] Facts facts() const override {
    return {{"format", fmt::format("Matrix Market, {}", header_.coordinate ? "coordinate" : "array")},
            {"entries", fmt::to_string(header_.entries)}};
  }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    if (header_.entries >= values.size() / 64) {
      parallel_for(options.threads, {0, values.size()}, [&](Range part) { PageClaimer(values).claim(part); });
    }
    if (header_.coordinate) {
      decode_coordinates(values, options.threads);
    } else {
      chunks_.for_each(options.threads, [&](std::size_t chunk) { decode_array(chunk, values); });
    }
    if (const std::string_view word = rounded_integer_; !word.empty())
      report_rounded_integer(options, file_->path, describe_rounded_integer(word, line_number(file_->text(), word)));
  }

 private:
  struct Entry {
    std::size_t row = 0;
    std::size_t col = 0;
    double value = 1;
  };

  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const {
    throw InputError(file_->path, fmt::format("line {}: {}", line_number(file_->text(), part), cause));
  }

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

  std::size_t take_index(std::string_view& rest, std::size_t size, std::string_view role) const {
    std::size_t index = 0;
    std::string_view start = rest = trim_front(rest);
    if (!take_number(rest, index) || !(rest.empty() || is_blank(rest.front()))) {
      refuse(start, fmt::format("expected a {}, and found {}", role, excerpt(take_word(start))));
    }
    if (index - 1 >= size) refuse(start, fmt::format("{0} {1} lies outside {0}s 1 to {2}", role, index, size));
    return index - 1;
  }

  [[nodiscard]] Entry parse(std::string_view line) const {
    Entry entry;
    entry.row = take_index(line, header_.shape.rows, "row");
    entry.col = take_index(line, header_.shape.cols, "column");
    if (!header_.pattern) entry.value = last_value(line);
    if (header_.pattern && !trim(line).empty()) refuse(line, "the entries of a pattern have no values");
    if (header_.symmetry == Symmetry::skew && entry.row == entry.col && entry.value != 0) {
      refuse(line, "a skew-symmetric matrix has zeros on its diagonal");
    }
    return entry;
  }

  [[nodiscard]] double mirror(double value) const { return header_.symmetry == Symmetry::skew ? -value : value; }

  /// Repeated entries add up. Threads parse the chunks ahead, and this one adds them in the order of the file, so that
  /// the sums do not depend on timing.
  void decode_coordinates(std::span<double> values, int threads) const {
    std::deque<std::future<std::vector<Entry>>> ahead;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      while (chunk + ahead.size() < chunks_.size() && std::ssize(ahead) < 2 * std::max(threads, 1)) {
        ahead.push_back(std::async(threads > 1 ? std::launch::async : std::launch::deferred, &MarketSource::parse_chunk,
                                   this, chunk + ahead.size()));
      }
      for (const auto& [row, col, value] : ahead.front().get()) values[row * header_.shape.cols + col] += value;
      ahead.pop_front();
    }
  }

  [[nodiscard]] std::vector<Entry> parse_chunk(std::size_t chunk) const {
    std::vector<Entry> entries;
    entries.reserve(chunks_.items(chunk).size() * (header_.symmetry == Symmetry::general ? 1 : 2));
    // Field by field: a copy of a whole entry would wait for the stores that have just made it.
    const auto add = [&](std::size_t row, std::size_t col, double value) {
      entries.emplace_back(row, col, value);
      if (header_.symmetry != Symmetry::general && row != col) entries.emplace_back(col, row, mirror(value));
    };
    const auto take_plain = [&](std::string_view& rest) {
      Entry entry;
      const bool is_plain =
          take_index_before(' ', rest, entry.row) && take_index_before(header_.pattern ? '\n' : ' ', rest, entry.col) &&
          (header_.pattern || take_plain_value(rest, entry.value)) && entry.row - 1 < header_.shape.rows &&
          entry.col - 1 < header_.shape.cols && (header_.symmetry != Symmetry::skew || entry.row != entry.col);
      if (is_plain) add(entry.row - 1, entry.col - 1, entry.value);
      return is_plain;
    };
    chunks_.read(chunk, take_plain, [&](std::string_view line) {
      if (!is_entry(line)) return;
      const auto [row, col, value] = parse(line);
      add(row, col, value);
    });
    return entries;
  }

  /// A symmetric array stores each column from the diagonal down, and a skew-symmetric one from below it.
  [[nodiscard]] std::size_t top_row(std::size_t col) const {
    return header_.symmetry == Symmetry::general ? 0 : col + (header_.symmetry == Symmetry::skew ? 1 : 0);
  }

  void decode_array(std::size_t chunk, std::span<double> values) const {
    const auto [rows, cols] = header_.shape;
    if (chunks_.items(chunk).empty()) return;
    std::size_t before = chunks_.items(chunk).begin;
    std::size_t col = header_.symmetry == Symmetry::general ? std::exchange(before, before % rows) / rows : 0;
    while (before >= rows - top_row(col)) before -= rows - top_row(col++);
    // Parsing first leaves the scattered stores to a tight loop, where their cache misses overlap.
    std::vector<double> parsed;
    parsed.reserve(chunks_.items(chunk).size());
    const auto take_plain = [&](std::string_view& rest) {
      double value = 0;
      const bool is_plain = take_plain_value(rest, value);
      if (is_plain) parsed.push_back(value);
      return is_plain;
    };
    chunks_.read(chunk, take_plain, [&](std::string_view line) {
      if (is_entry(line)) parsed.push_back(last_value(line));
    });
    std::size_t row = top_row(col) + before;
    if (header_.symmetry == Symmetry::general) return store_row_by_row(parsed, row, col, values);
    for (const double value : parsed) {
      values[col * cols + row] = mirror(value);
      values[row * cols + col] = value;
      if (++row == rows) row = top_row(++col);
    }
  }

  /// `parsed` runs down the columns, from `row` and `col`.
  void store_row_by_row(std::span<const double> parsed, std::size_t row, std::size_t col,
                        std::span<double> values) const {
    const auto [rows, cols] = header_.shape;
    for (std::size_t first = 0; first < std::min(rows, parsed.size()); ++first) {
      double* place = &values[row * cols + col];
      for (std::size_t index = first; index < parsed.size(); index += rows) *place++ = parsed[index];
      if (++row == rows) row = top_row(++col);
    }
  }

  SharedFile file_;
  MarketHeader header_;
  Chunks chunks_;
  mutable std::mutex mutex_;
  /// The first integer that a double could not hold exactly.
  mutable std::string_view rounded_integer_;
};

void encode(const ConstMatrixRef& values, Appender& out, const WriteOptions& options) {
  out.append(bytes_of(fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                                  is_integer(values.type) ? "integer" : "real", values.rows, values.cols)));
  const auto put_columns = [&](Range entries, std::vector<std::byte>& text) {
    while (!entries.empty()) {
      const std::size_t row = entries.begin % values.rows;
      const std::size_t count = std::min(entries.size(), values.rows - row);
      put_rows(text, values.part(row, entries.begin / values.rows, count, 1), '\n');
      entries.begin += count;
    }
  };
  encode_in_order(out, {values.rows * values.cols, 1}, options.threads, put_columns);
}

}  // namespace
}  // namespace market

extern const Format market_format{
    .extension = ".mtx",
    .recognises = MarketHeader::starts,
    .open_matrix = [](SharedFile file, const ReadOptions& options) -> std::unique_ptr<MatrixSource> {
      return std::make_unique<market::MarketSource>(std::move(file), options);
    },
    .encode = market::encode};

}  // namespace bsp::io
