#include "io/plugins/parquet/writer.hpp"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include <bsp/core/convert.hpp>

#include "io/arrays/array_file.hpp"
#include "io/plugins/parquet/arrow_sink.hpp"

namespace bsp::io::parquet_files {
namespace {

/// A row group is what a peer decodes or fetches at a time.
constexpr std::size_t usual_group_bytes = std::size_t{32} << 20;
/// The footer has an entry for every column of every row group, so a wide table needs tall groups.
constexpr std::size_t least_rows_for_columns = 1024;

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
