#include "bsp/peer/file_records.hpp"

#include <bsp/io/lines.hpp>

namespace bsp::peer {

namespace {

/// Fetches what a LineCursor needs for the lines that start in `bytes`, and returns the whole text, unfetched as the
/// rest of it may be.
std::string_view text_for_lines(const io::MappedFile& file, io::Range bytes, std::size_t skipped_lines) {
  const std::string_view text = io::text_of(file.place());
  if (!file.is_remote()) return text;
  constexpr std::size_t step = std::size_t{64} << 10;
  // Returns the place after the end of the line that goes on at `from`, with the second byte of a CRLF.
  const auto fetch_line = [&](std::size_t from) {
    for (; from < text.size(); from += step) {
      const std::size_t end = io::text_of(file.bytes(from, std::min(step, text.size() - from))).find_first_of("\r\n");
      if (end == std::string_view::npos) continue;
      const std::size_t size =
          io::text_of(file.bytes(from + end, std::min<std::size_t>(2, text.size() - from - end))) == "\r\n" ? 2 : 1;
      return from + end + size;
    }
    return text.size();
  };
  static_cast<void>(file.start());
  for (std::size_t line = 0, at = 0; line < skipped_lines && at < text.size(); ++line) at = fetch_line(at);
  const std::size_t first = bytes.begin - std::min<std::size_t>(bytes.begin, 1);
  file.bytes(first, bytes.end - first);
  fetch_line(bytes.end - 1);
  return text;
}

class TextRecords final : public RecordSource {
 public:
  TextRecords(io::SharedFile file, io::Range bytes, const io::TextLayout& layout, bool whole_lines)
      : file_(std::move(file)),
        lines_(text_for_lines(*file_, bytes, layout.skipped_lines), bytes, layout.skipped_lines),
        separator_(layout.separator.value_or('\t')),
        whole_lines_(whole_lines) {}

  bool next(detail::RawRecord& record) override {
    record.separator = separator_;
    do {
      record.line = lines_.next();
    } while (record.line && !whole_lines_ && is_blank(*record.line));
    return record.line.has_value();
  }

  [[nodiscard]] std::string place() const override {
    static_cast<void>(file_->bytes());  // The lines are counted from the top.
    return fmt::format("{}:{}", file_->path.string(), lines_.line_number());
  }

 private:
  /// A spreadsheet saves an empty row as its separators.
  [[nodiscard]] bool is_blank(std::string_view line) const {
    return line.find_first_not_of(std::string{' ', '\t', separator_}) == std::string_view::npos;
  }

  std::shared_ptr<const io::MappedFile> file_;
  io::LineCursor lines_;
  char separator_;
  bool whole_lines_;
};

class StoredRecords final : public RecordSource {
 public:
  StoredRecords(const wire::InputFile& described, io::SharedFile file, io::Range bytes, bool values_are_lines)
      : name_(described.name), file_(io::open_records(std::move(file))), values_are_lines_(values_are_lines) {
    if (!file_) throw InputError(name_, "has changed since the job started");
    reader_ = file_->read(bytes, {described.key_type, described.value_type});
  }

  bool next(detail::RawRecord& record) override {
    const auto found = reader_->next();
    if (!found) return false;
    record = {.key = found->key, .value = found->value};
    if (Reader value(found->value); values_are_lines_) record.line = Codec<std::string>::view(value);
    return true;
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}: {}", name_, reader_->place()); }

 private:
  std::string name_;
  std::unique_ptr<io::RecordFile> file_;
  std::unique_ptr<io::RecordReader> reader_;
  bool values_are_lines_;
};

/// Each row as a record: its number, and a vector of its values.
class MatrixRecords final : public RecordSource {
 public:
  MatrixRecords(const wire::InputFile& file, io::Matrix matrix, io::Range bytes)
      : name_(file.name), matrix_(std::move(matrix)), rows_(io::in_proportion(bytes, file.size, matrix_.shape().rows)) {
    matrix_.prefetch({rows_, {0, matrix_.shape().cols}});
  }

  bool next(detail::RawRecord& record) override {
    if (rows_.empty()) return false;
    const auto block = matrix_.read<double>({{rows_.begin, rows_.begin + 1}, {0, matrix_.shape().cols}});
    const auto values = block.row(0);
    encoded_.clear();
    encoded_.write(static_cast<std::int64_t>(rows_.begin++));
    encoded_.write_size(values.size());
    encoded_.write_bytes(values.data(), values.size_bytes());
    record = {.key = encoded_.bytes().first(sizeof(std::int64_t)),
              .value = encoded_.bytes().subspan(sizeof(std::int64_t))};
    return true;
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}: row {}", name_, rows_.begin - 1); }

 private:
  std::string name_;
  io::Matrix matrix_;
  io::Range rows_;
  Writer encoded_;
};

}  // namespace

std::unique_ptr<RecordSource> open_records(input::Opener& opener, const wire::InputFile& file, io::Range bytes,
                                           bool whole_lines) {
  using Format = wire::InputFile::Format;
  if (file.format == Format::matrix) return std::make_unique<MatrixRecords>(file, opener.open_matrix(file), bytes);
  const io::Loaded loaded = opener.open(file);
  if (file.format == Format::records) loaded.file->bytes(bytes.begin, bytes.size());
  if (file.format == Format::records) return std::make_unique<StoredRecords>(file, loaded.file, bytes, whole_lines);
  return std::make_unique<TextRecords>(loaded.file, bytes, opener.options().layout_of(file.path), whole_lines);
}

}  // namespace bsp::peer
