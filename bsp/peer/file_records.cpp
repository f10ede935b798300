#include "bsp/peer/file_records.hpp"

#include <bsp/io/lines.hpp>

namespace bsp::peer {

namespace {

class TextRecords final : public RecordSource {
 public:
  TextRecords(io::SharedFile file, io::Range bytes, const io::TextLayout& layout, bool whole_lines)
      : file_(std::move(file)),
        lines_(file_->text(), bytes, layout.skipped_lines),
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
      : name_(file.name),
        matrix_(std::move(matrix)),
        rows_(io::in_proportion(bytes, file.size, matrix_.shape().rows)) {}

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
  if (file.format == Format::records) return std::make_unique<StoredRecords>(file, loaded.file, bytes, whole_lines);
  return std::make_unique<TextRecords>(loaded.file, bytes, opener.options().layout_of(file.path), whole_lines);
}

}  // namespace bsp::peer
