// The .rows format's entry in the table.
#include <fmt/format.h>

#include "io/rows/blocks.hpp"
#include "io/rows/dense.hpp"
#include "io/rows/records.hpp"

namespace bsp::io {

namespace rows {
namespace {

class RowsReader final : public RecordReader {
 public:
  RowsReader(const Container& container, Range records) : cursor_(container, records), next_(records.begin) {}

  std::optional<Record> next() override {
    ++next_;
    return cursor_.next();
  }

  [[nodiscard]] std::string place() const override { return fmt::format("record {}", next_ - 1); }

 private:
  RecordCursor cursor_;
  std::size_t next_;
};

class RowsRecords final : public RecordFile {
 public:
  RowsRecords(Container container, std::size_t file_bytes)
      : container_(std::move(container)), file_bytes_(file_bytes) {}

  [[nodiscard]] RecordTypes types() const override {
    return {container_.header().key_type, container_.header().value_type};
  }
  [[nodiscard]] Facts facts() const override { return container_.facts(); }

  [[nodiscard]] std::unique_ptr<RecordReader> read(Range bytes, const RecordTypes& /*wanted*/) const override {
    return std::make_unique<RowsReader>(container_, in_proportion(bytes, file_bytes_, container_.record_count()));
  }

 private:
  Container container_;
  std::size_t file_bytes_;
};

}  // namespace
}  // namespace rows

extern const Format rows_format{
    .extension = ".rows",
    .recognises = [](std::string_view text) { return text.starts_with(rows::magic); },
    .open_matrix = [](SharedFile file, const ReadOptions&) { return rows::open_dense(std::move(file)); },
    .open_parts = rows::open_blocks,
    .open_records = [](SharedFile file) -> std::unique_ptr<RecordFile> {
      const std::size_t bytes = file->size();
      rows::Container container(std::move(file));
      if (container.header().layout != rows::Layout::records || rows::holds_blocks(container)) return nullptr;
      return std::make_unique<rows::RowsRecords>(std::move(container), bytes);
    },
    .lay_out = [](MatrixSpec spec, const std::string&) { return rows::lay_out_dense(spec); },
    .write_records = [](AtomicFile& output, const RecordTypes& types,
                        const WriteOptions&) -> std::unique_ptr<RecordSink> {
      return std::make_unique<rows::RecordWriter>(output,
                                                  rows::Header{rows::Layout::records, {}, types.key, types.value, {}});
    }};

}  // namespace bsp::io
