// A Parquet table as CSV, for a reader that needs its columns of text.
#include <arrow/compute/cast.h>
#include <arrow/csv/writer.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <unistd.h>

#include "io/plugins/parquet/table.hpp"
#include "io/plugins/parquet/writer.hpp"

namespace bsp::io::parquet_files {
namespace {

/// Returns the leaves that hold one number or one text in each row. An index without a name only numbers the rows.
std::vector<int> flat_columns(const Table& table) {
  std::vector<int> leaves;
  const parquet::SchemaDescriptor& schema = *table.reader().metadata()->schema();
  for (const Column& column : table.columns()) {
    const bool is_flat = schema.GetColumnRoot(column.index)->is_primitive() && column.depth == 0;
    const bool is_text = schema.Column(column.index)->logical_type()->is_string();
    if (is_flat && (column.type || is_text) && !column.name.starts_with("__index_level_"))
      leaves.push_back(column.index);
  }
  if (leaves.empty()) throw InputError(table.file().path, "has no column of numbers or of text");
  return leaves;
}

/// CSV shows a float32 by its shortest spelling, which as a double would be another number.
arrow::Result<std::shared_ptr<arrow::Table>> with_doubles(std::shared_ptr<arrow::Table> rows) {
  for (int column = 0; column < rows->num_columns(); ++column) {
    const auto field = rows->field(column);
    if (field->type()->id() != arrow::Type::FLOAT && field->type()->id() != arrow::Type::HALF_FLOAT) continue;
    ARROW_ASSIGN_OR_RAISE(const auto widened, arrow::compute::Cast(rows->column(column), arrow::float64()));
    ARROW_ASSIGN_OR_RAISE(rows, rows->SetColumn(column, field->WithType(arrow::float64()), widened.chunked_array()));
  }
  return rows;
}

arrow::Status write_groups(const Table& table, const File& text) {
  const std::vector<int> leaves = flat_columns(table);
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        parquet::arrow::FileReader::Make(arrow::default_memory_pool(), table.open()));
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::FileOutputStream::Open(::dup(text.fd())));
  auto options = arrow::csv::WriteOptions::Defaults();
  options.batch_size = 1 << 14;
  for (int group = 0; group < table.groups(); ++group) {
    ARROW_ASSIGN_OR_RAISE(auto rows, reader->ReadRowGroup(group, leaves));
    ARROW_ASSIGN_OR_RAISE(rows, with_doubles(rows));
    options.include_header = group == 0;
    ARROW_RETURN_NOT_OK(arrow::csv::WriteCSV(*rows, options, out.get()));
  }
  return out->Close();
}

}  // namespace

void write_as_text(SharedFile file, const File& text) {
  const Table table(std::move(file));
  const arrow::Status status = table.guarded([&] { return write_groups(table, text); });
  if (!status.ok()) throw InputError(table.file().path, "cannot be turned into text: " + status.message());
}

}  // namespace bsp::io::parquet_files
