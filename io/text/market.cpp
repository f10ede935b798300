// Matrix Market: .mtx.
#include <fmt/format.h>

#include <deque>
#include <future>

#include <bsp/io/market_header.hpp>

#include "io/format.hpp"
#include "io/ordered_encoding.hpp"
#include "io/text/chunks.hpp"
#include "io/text/market_lines.hpp"

namespace bsp::io {

namespace market {
namespace {

class MarketSource final : public MatrixSource {
 public:
  MarketSource(SharedFile file, const ReadOptions& options)
      : file_(std::move(file)),
        header_(file_->text(), file_->path),
        lines_(file_->text(), header_, file_->path),
        chunks_(file_->text(), header_.body, options.threads, is_entry) {
    if (chunks_.total() == header_.entries) return;
    throw InputError(file_->path, fmt::format("{}: its size line promises {} entries, one on each line, and it has {}",
                                              chunks_.total() < header_.entries ? "is cut short" : "is too long",
                                              header_.entries, chunks_.total()));
  }

  [[nodiscard]] Shape shape() const override { return header_.shape; }

  [[nodiscard]] std::optional<std::uint64_t> sparse_entries() const override {
    if (!header_.coordinate) return std::nullopt;
    return header_.entries * (header_.symmetry == MarketHeader::Symmetry::general ? 1 : 2);
  }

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
    if (const std::string_view word = lines_.rounded_integer(); !word.empty())
      report_rounded_integer(options, file_->path, describe_rounded_integer(word, line_number(file_->text(), word)));
  }

 private:
  /// Repeated entries add up. Threads parse the chunks ahead, and this one adds them in the order of the file, so that
  /// the sums do not depend on timing.
  void decode_coordinates(std::span<double> values, int threads) const {
    std::deque<std::future<std::vector<SparseEntry>>> ahead;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      while (chunk + ahead.size() < chunks_.size() && std::ssize(ahead) < 2 * std::max(threads, 1)) {
        ahead.push_back(std::async(threads > 1 ? std::launch::async : std::launch::deferred, &MarketSource::parse_chunk,
                                   this, chunk + ahead.size()));
      }
      for (const auto& [row, col, value] : ahead.front().get()) values[row * header_.shape.cols + col] += value;
      ahead.pop_front();
    }
  }

  [[nodiscard]] std::vector<SparseEntry> parse_chunk(std::size_t chunk) const {
    std::vector<SparseEntry> entries;
    entries.reserve(chunks_.items(chunk).size() * (header_.symmetry == Symmetry::general ? 1 : 2));
    chunks_.read(
        chunk, [&](std::string_view& rest) { return lines_.take_plain_entry(rest, entries); },
        [&](std::string_view line) { lines_.take_entry(line, entries); });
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
      if (is_entry(line)) parsed.push_back(lines_.last_value(line));
    });
    std::size_t row = top_row(col) + before;
    if (header_.symmetry == Symmetry::general) return store_row_by_row(parsed, row, col, values);
    for (const double value : parsed) {
      values[col * cols + row] = lines_.mirror(value);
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
  Lines lines_;
  Chunks chunks_;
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
