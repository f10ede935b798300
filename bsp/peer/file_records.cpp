#include "bsp/peer/file_records.hpp"

#include <strings.h>

#include "io/lines.hpp"
#include "io/matrix_format.hpp"
#include "io/rows/records.hpp"

namespace bsp::peer {
namespace {

std::shared_ptr<const io::MappedFile> map(const wire::InputFile& file) {
  auto mapped = std::make_shared<io::MappedFile>(file.path);
  mapped->path = file.name;
  if (mapped->bytes().size() != file.size) throw InputError(file.name, "has changed its size since the job started");
  return mapped;
}

/// The records that stand to `count` as `bytes` stand to the file.
io::Range in_proportion(io::Range bytes, std::size_t file_size, std::size_t count) {
  __extension__ using Wide = unsigned __int128;
  const auto scale = [&](std::size_t offset) { return static_cast<std::size_t>(Wide{offset} * count / file_size); };
  return {scale(bytes.begin), scale(bytes.end)};
}

class TextRecords final : public RecordSource {
 public:
  TextRecords(const wire::InputFile& file, io::Range bytes, const TextRules& rules)
      : file_(map(file)), lines_(file_->text(), bytes, rules.skipped_lines), rules_(rules) {}

  bool next(detail::RawRecord& record) override {
    record.separator = rules_.separator;
    do {
      record.line = lines_.next();
    } while (record.line && !rules_.whole_lines && is_blank(*record.line));
    return record.line.has_value();
  }

  [[nodiscard]] std::string place() const override {
    return fmt::format("{}:{}", file_->path.string(), lines_.line_number());
  }

 private:
  /// A spreadsheet saves an empty row as its separators.
  [[nodiscard]] bool is_blank(std::string_view line) const {
    return line.find_first_not_of(std::string{' ', '\t', rules_.separator}) == std::string_view::npos;
  }

  std::shared_ptr<const io::MappedFile> file_;
  io::LineCursor lines_;
  TextRules rules_;
};

class RowsRecords final : public RecordSource {
 public:
  RowsRecords(const wire::InputFile& file, io::Range bytes)
      : name_(file.name),
        container_(map(file)),
        numbers_(in_proportion(bytes, file.size, container_.record_count())),
        cursor_(container_, numbers_) {}

  bool next(detail::RawRecord& record) override {
    const auto found = cursor_.next();
    if (!found) return false;
    record = {.key = found->key, .value = found->value};
    ++numbers_.begin;
    return true;
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}: record {}", name_, numbers_.begin - 1); }

 private:
  std::string name_;
  io::rows::Container container_;
  io::Range numbers_;
  io::rows::RecordCursor cursor_;
};

/// Each row as a record: its number, and a vector of its values.
class MatrixRecords final : public RecordSource {
 public:
  MatrixRecords(const wire::InputFile& file, io::Range bytes)
      : name_(file.name), matrix_(open_matrix(file)), rows_(in_proportion(bytes, file.size, matrix_.shape().rows)) {}

  bool next(detail::RawRecord& record) override {
    if (rows_.empty()) return false;
    const auto values = matrix_.row(rows_.begin);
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

TextRules::TextRules(const Config& config, bool lines)
    : whole_lines(lines), skipped_lines(config.get<std::size_t>("bsp.input.skip.lines")) {
  if (whole_lines) return;
  const std::string text = config.get("bsp.input.separator");
  if (text == "\\t" || ::strcasecmp(text.c_str(), "tab") == 0) return;
  separator = ::strcasecmp(text.c_str(), "space") == 0 ? ' ' : text.front();
  if (separator != ' ' && text.size() != 1) {
    config.reject("bsp.input.separator", detail::is_not(text, "tab, space or one character"));
  }
}

std::unique_ptr<RecordSource> open_records(const wire::InputFile& file, io::Range bytes, const TextRules& rules) {
  using Format = wire::InputFile::Format;
  if (file.format == Format::records) return std::make_unique<RowsRecords>(file, bytes);
  if (file.format == Format::matrix) return std::make_unique<MatrixRecords>(file, bytes);
  return std::make_unique<TextRecords>(file, bytes, rules);
}

io::Matrix open_matrix(const wire::InputFile& file) {
  if (file.decoded) return io::Matrix(io::plain_storage(map(file), 0, *file.decoded));
  auto storage = io::open_matrix(map(file))->in_place();
  if (!storage) throw InputError(file.name, "has changed since the job started");
  return io::Matrix(std::move(storage));
}

}  // namespace bsp::peer
