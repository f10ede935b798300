#include <fmt/format.h>

#include <algorithm>

#include <bsp/io/fields.hpp>
#include <bsp/io/lines.hpp>

#include "io/text/number.hpp"
#include "io/text/sparse_text.hpp"

namespace bsp::io {
namespace {

/// Calls `visit(index, value)` for each pair of `line`. Returns false if it is not a label and pairs whose indices
/// rise.
template <class Visit>
bool read_pairs(std::string_view line, Visit visit) {
  line = line.substr(0, line.find('#'));
  const std::string_view label = take_word(line);
  if (label.empty() || label.find_first_not_of("+-0123456789.,eE") != std::string_view::npos) return false;
  std::size_t least = 0;
  for (std::string_view pair; !(pair = take_word(line)).empty();) {
    if (pair.starts_with("qid:")) continue;
    std::size_t index = 0;
    double value = 0;
    // A time of day, such as 10:05, is no pair.
    const bool is_padded = pair.size() > 1 && pair[0] == '0' && pair[1] != ':';
    if (is_padded || !take_number(pair, index) || index < least || index == SIZE_MAX || !pair.starts_with(':') ||
        !parse_number(pair.substr(1), value))
      return false;
    visit(index, value);
    least = index + 1;
  }
  return true;
}

class LibsvmSource final : public MatrixSource {
 public:
  explicit LibsvmSource(SharedFile file) : file_(std::move(file)) {
    std::size_t end = 0;
    shape_.rows = read([&](std::size_t /*row*/, std::size_t index, double /*value*/) {
      first_index_ = std::min(first_index_, index);
      end = std::max(end, index + 1);
    });
    shape_.cols = end - first_index_;
    dense_bytes(shape_, file_->path);
  }

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] Facts facts() const override { return {{"format", "LIBSVM"}}; }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    read([&](std::size_t row, std::size_t index, double value) {
      if (row < shape_.rows && index - first_index_ < shape_.cols)
        values[row * shape_.cols + index - first_index_] = value;
    });
    if (!options.note) return;
    options.note(fmt::format("{}: read as LIBSVM with indices from {}, and took the first field as labels",
                             file_->path.string(), first_index_));
  }

 private:
  /// Calls `visit(row, index, value)` for every entry, and returns the number of rows.
  template <class Visit>
  std::size_t read(Visit visit) const {
    std::size_t row = 0;
    for (LineCursor lines(file_->text()); const auto line = lines.next();) {
      if (!delimited::has_fields(*line)) continue;
      if (!read_pairs(*line, [&](std::size_t index, double value) { visit(row, index, value); })) {
        throw InputError(
            file_->path,
            fmt::format("starts like LIBSVM, but line {} is not a label and index:value pairs with rising indices",
                        lines.line_number()));
      }
      ++row;
    }
    return row;
  }

  SharedFile file_;
  Shape shape_;
  /// Indices count from 1, unless one of them is 0.
  std::size_t first_index_ = 1;
};

}  // namespace

std::unique_ptr<MatrixSource> open_libsvm(const SharedFile& file) {
  // A row of zeros is a bare label, so the first pair may come after a few lines.
  std::size_t lines_left = 100;
  for (LineCursor lines(file->text()); const auto line = lines.next();) {
    if (!delimited::has_fields(*line)) continue;
    bool has_pair = false;
    if (!read_pairs(*line, [&](std::size_t, double) { has_pair = true; }) || --lines_left == 0) break;
    if (has_pair) return std::make_unique<LibsvmSource>(file);
  }
  return nullptr;
}

}  // namespace bsp::io
