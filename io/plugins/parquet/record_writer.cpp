// Writing records of numbers and strings as the rows of a Parquet file.
#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include "io/plugins/parquet/arrow_sink.hpp"
#include "io/plugins/parquet/writer.hpp"

namespace bsp::io::parquet_files {
namespace {

/// One column of the row group that is being filled.
struct Cells {
  /// It is not set for strings.
  std::optional<ElementType> type;
  std::vector<std::byte> bytes{};
  std::vector<std::int32_t> offsets{0};

  /// Takes one value off the front of an encoded key or value.
  void take(std::span<const std::byte>& encoded) {
    std::size_t size = type ? size_of(*type) : 0;
    for (unsigned shift = 0; !type; shift += 7) {
      const auto byte = std::to_integer<std::size_t>(encoded.front());
      encoded = encoded.subspan(1);
      size |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    bytes.insert(bytes.end(), encoded.data(), encoded.data() + size);
    encoded = encoded.subspan(size);
    if (!type) offsets.push_back(static_cast<std::int32_t>(bytes.size()));
  }

  [[nodiscard]] std::shared_ptr<arrow::DataType> stored() const { return type ? arrow_type(*type) : arrow::utf8(); }

  /// The result shares the memory of the cells.
  [[nodiscard]] std::shared_ptr<arrow::Array> array(std::int64_t rows) const {
    arrow::BufferVector buffers{nullptr};
    if (!type) buffers.push_back(arrow::Buffer::Wrap(offsets));
    buffers.push_back(arrow::Buffer::Wrap(bytes));
    return arrow::MakeArray(arrow::ArrayData::Make(stored(), rows, buffers, 0));
  }
};

/// Returns a column for each number or string in a type such as "tuple<u64,string>".
std::vector<Cells> columns_for(const std::string& type, const std::filesystem::path& file) {
  std::vector<Cells> columns;
  for (std::size_t start = 0, end = 0; start < type.size(); start = end + 1) {
    end = std::min(type.find_first_of("<,>", start), type.size());
    const std::string word = type.substr(start, end - start);
    if (word.empty() || word == "tuple" || word == "nothing") continue;
    if (word != "string" && !element_type_named(word))
      throw InputError(file, fmt::format("takes columns of numbers and of text, and not {}; write a .rows file", type));
    columns.push_back({element_type_named(word)});
  }
  return columns;
}

class RecordTable final : public RecordSink {
 public:
  RecordTable(AtomicFile& output, const RecordTypes& types)
      : name_(output.file().name()),
        out_(output),
        columns_(columns_for(types.key, name_)),
        key_columns_(columns_.size()) {
    std::ranges::move(columns_for(types.value, name_), std::back_inserter(columns_));
    arrow::FieldVector fields;
    for (const Cells& column : columns_) {
      const std::size_t place = fields.size();
      const std::string name = place < types.columns.size() ? types.columns[place] : fmt::format("c{}", place + 1);
      fields.push_back(arrow::field(name, column.stored(), false));
    }
    const auto properties =
        parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->enable_page_checksum()->build();
    auto opened =
        parquet::arrow::FileWriter::Open(*arrow::schema(fields), arrow::default_memory_pool(), sink_, properties);
    sink_->check(opened.status());
    writer_ = std::move(*opened);
  }

  void append(Record record) override {
    constexpr std::size_t group_bytes = std::size_t{8} << 20;
    bytes_ += record.key.size() + record.value.size();
    for (std::size_t column = 0; column < columns_.size(); ++column)
      columns_[column].take(column < key_columns_ ? record.key : record.value);
    ++rows_;
    if (bytes_ >= group_bytes) close_group();
  }

  void finish() override {
    if (rows_ != 0) close_group();
    sink_->check(writer_->Close());
    out_.flush();
  }

 private:
  void close_group() {
    sink_->check(writer_->NewRowGroup());
    for (Cells& column : columns_) {
      const auto array = column.array(rows_);
      if (!array->ValidateFull().ok())
        throw InputError(name_, "Parquet holds only UTF-8, and a text is in another encoding; write a .csv file");
      sink_->check(writer_->WriteColumnChunk(*array));
      column = {column.type};
    }
    rows_ = 0;
    bytes_ = 0;
  }

  std::filesystem::path name_;
  Appender out_;
  std::shared_ptr<ArrowSink> sink_ = std::make_shared<ArrowSink>(out_);
  std::vector<Cells> columns_;
  std::size_t key_columns_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<RecordSink> write_records(AtomicFile& output, const RecordTypes& types,
                                          const WriteOptions& /*options*/) {
  return std::make_unique<RecordTable>(output, types);
}

}  // namespace bsp::io::parquet_files
