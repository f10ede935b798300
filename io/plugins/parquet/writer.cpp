#include "io/plugins/parquet/writer.hpp"

#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/arrow/writer.h>

#include <bsp/core/convert.hpp>

#include "io/arrays/array_file.hpp"

namespace bsp::io::parquet_files {
namespace {

/// A row group is what a peer decodes or fetches at a time.
constexpr std::size_t usual_group_bytes = std::size_t{32} << 20;
/// The footer has an entry for every column of every row group, so a wide table needs tall groups.
constexpr std::size_t least_rows_for_columns = 1024;

class ArrowSink final : public arrow::io::OutputStream {
 public:
  explicit ArrowSink(Appender& out) : out_(&out) {}

  using OutputStream::Write;

  /// The writer's destructor may write too, so an error must wait for rethrow().
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      if (!error_) out_->append({static_cast<const std::byte*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      error_ = std::current_exception();
    }
    return error_ ? arrow::Status::IOError("cannot write") : arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override {
    return static_cast<std::int64_t>(out_->position());
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  /// Throws the first error of the file, or else that of `status`, if there is one.
  void check(const arrow::Status& status) const {
    if (error_) std::rethrow_exception(error_);
    if (!status.ok()) throw std::runtime_error("cannot write Parquet: " + status.ToString());
  }

 private:
  Appender* out_;
  std::exception_ptr error_;
};

std::shared_ptr<arrow::DataType> arrow_type(ElementType type) {
  // In the order of ElementType.
  const std::array types{arrow::float64(), arrow::float32(), arrow::float16(), arrow::float32(),
                         arrow::int8(),    arrow::int16(),   arrow::int32(),   arrow::int64(),
                         arrow::uint8(),   arrow::uint16(),  arrow::uint32(),  arrow::uint64()};
  return types.at(static_cast<std::size_t>(type));
}

/// Returns all entries of `rows`, which have no gaps, as one array that shares their memory.
std::shared_ptr<arrow::ArrayData> array_of(const ConstMatrixRef& rows) {
  const auto count = static_cast<std::int64_t>(rows.rows * rows.cols);
  const auto bytes =
      std::make_shared<arrow::Buffer>(static_cast<const std::uint8_t*>(rows.data), count * size_of(rows.type));
  return arrow::ArrayData::Make(arrow_type(rows.type), count, {nullptr, bytes}, 0);
}

}  // namespace

void write_table(const ConstMatrixRef& values, MatrixSpec spec, const std::string& name, Appender& out) {
  // Parquet has no bfloat16, and a float holds each exactly.
  const ElementType type = spec.type == ElementType::bf16 ? ElementType::f32 : spec.type;
  const bool is_vector = dimensions_of(spec).size() == 1;
  const ConstMatrixRef rows = is_vector && values.cols != 1 ? values.transposed() : values;
  const bool has_lists = !name.empty() && !is_vector;
  if (rows.cols == 0 || rows.cols > INT32_MAX) throw InputError("a Parquet file needs from 1 to 2^31 - 1 columns");

  arrow::FieldVector fields;
  if (has_lists)
    fields.push_back(arrow::field(name, arrow::fixed_size_list(arrow_type(type), static_cast<int>(rows.cols)), false));
  for (std::size_t col = 0; col < rows.cols && !has_lists; ++col)
    fields.push_back(arrow::field(name.empty() ? "c" + std::to_string(col + 1) : name, arrow_type(type), false));
  const auto schema = arrow::schema(fields);
  const std::size_t height =
      std::max(usual_group_bytes / rows.cols / size_of(type), has_lists ? 1 : least_rows_for_columns);

  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::SNAPPY)
      ->enable_page_checksum()
      ->max_row_group_length(static_cast<std::int64_t>(height));
  // Computed fractions hardly ever repeat.
  if (!is_integer(type)) properties.disable_dictionary();
  if (has_lists) properties.disable_statistics();
  const auto sink = std::make_shared<ArrowSink>(out);
  auto writer = parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), sink, properties.build(),
                                                 parquet::ArrowWriterProperties::Builder().store_schema()->build());
  sink->check(writer.status());
  std::vector<std::byte> buffer;
  for (std::size_t top = 0; top < rows.rows; top += height) {
    const ConstMatrixRef some = rows.part(top, 0, std::min(height, rows.rows - top), rows.cols);
    const ConstMatrixRef lines = has_lists ? some : some.transposed();
    buffer.resize(some.rows * some.cols * size_of(type));
    const MatrixRef copy(buffer.data(), type, lines.rows, lines.cols);
    convert(lines, copy);
    sink->check((*writer)->NewRowGroup());
    for (std::size_t col = 0; col < fields.size(); ++col) {
      const auto data = has_lists ? arrow::ArrayData::Make(fields[0]->type(), static_cast<std::int64_t>(some.rows),
                                                           {nullptr}, {array_of(copy)}, 0)
                                  : array_of(copy.part(col, 0, 1, copy.cols));
      sink->check((*writer)->WriteColumnChunk(*arrow::MakeArray(data)));
    }
  }
  sink->check((*writer)->Close());
}

}  // namespace bsp::io::parquet_files
