#include "io/plugins/parquet/table.hpp"

#include <arrow/buffer.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "io/format.hpp"
#include "io/text/number.hpp"

namespace bsp::io::parquet_files {
namespace {

/// Some bytes of a file, which stay fetched as long as Arrow has this.
class LeasedBuffer final : public arrow::Buffer {
 public:
  LeasedBuffer(SharedFile file, Range bytes)
      : Buffer(nullptr, 0), file_(std::move(file)), lease_(file_->fetch(bytes, Keep::while_held)) {
    data_ = reinterpret_cast<const std::uint8_t*>(file_->place().data()) + bytes.begin;
    size_ = capacity_ = static_cast<std::int64_t>(bytes.size());
  }

 private:
  SharedFile file_;
  Lease lease_;
};

/// Lets Arrow read a MappedFile without a copy. Only reads at an offset are used, and those keep no state.
class ArrowFile final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowFile(SharedFile file) : file_(std::move(file)) {}

  using RandomAccessFile::ReadAt;

  arrow::Result<std::int64_t> GetSize() override { return static_cast<std::int64_t>(file_->size()); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t count) override {
    const std::size_t start = std::min(position_, file_->size());
    position_ = start + std::min<std::size_t>(count, file_->size() - start);
    return std::make_shared<LeasedBuffer>(file_, Range{start, position_});
  }
  arrow::Result<std::int64_t> Read(std::int64_t count, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const auto buffer, Read(count));
    std::memcpy(out, buffer->data(), buffer->size());
    return buffer->size();
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t offset, std::int64_t count, bool) override {
    const auto start = static_cast<std::size_t>(offset);
    return std::make_shared<LeasedBuffer>(file_, Range{start, start + count});
  }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return static_cast<std::int64_t>(position_); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  SharedFile file_;
  std::size_t position_ = 0;
};

std::optional<ElementType> type_of(const parquet::ColumnDescriptor& leaf) {
  const parquet::LogicalType& meaning = *leaf.logical_type();
  if (meaning.is_decimal())
    return leaf.physical_type() == parquet::Type::BYTE_ARRAY ? std::nullopt : std::optional(ElementType::f64);
  if (meaning.is_float16()) return ElementType::f16;
  if (meaning.is_int()) {
    const auto& integer = dynamic_cast<const parquet::IntLogicalType&>(meaning);
    return element_type_named(fmt::format("{}{}", integer.is_signed() ? 'i' : 'u', integer.bit_width()));
  }
  if (!meaning.is_none()) return std::nullopt;
  switch (leaf.physical_type()) {
    case parquet::Type::BOOLEAN:
      return ElementType::u8;
    case parquet::Type::INT32:
      return ElementType::i32;
    case parquet::Type::INT64:
      return ElementType::i64;
    case parquet::Type::FLOAT:
      return ElementType::f32;
    case parquet::Type::DOUBLE:
      return ElementType::f64;
    default:
      return std::nullopt;
  }
}

/// Writers give different names to the levels inside a list, and old ones have fewer, so a list is called by its own
/// node. Returns null for a leaf that is not the one element of a list, as in a map or a list of structures.
const parquet::schema::Node* list_around(const parquet::ColumnDescriptor& leaf) {
  const parquet::schema::Node* outermost = nullptr;
  bool has_siblings = false;
  for (const parquet::schema::Node* node = leaf.schema_node().get(); node->parent() != nullptr; node = node->parent()) {
    if (node->is_group())
      has_siblings = has_siblings || dynamic_cast<const parquet::schema::GroupNode&>(*node).field_count() > 1;
    if (!node->is_repeated()) continue;
    if (has_siblings) return nullptr;
    outermost = node->parent()->logical_type()->is_list() ? node->parent() : node;
  }
  return outermost;
}

/// Returns the list in which pandas describes the index of a frame. An item is the name of a column, or a range that
/// has no column.
nlohmann::json indexes_of_pandas(const parquet::FileMetaData& footer) {
  const auto& pairs = footer.key_value_metadata();
  const int place = pairs ? pairs->FindKey("pandas") : -1;
  const auto frame = nlohmann::json::parse(place < 0 ? "" : pairs->value(place), nullptr, false);
  return frame.contains("index_columns") ? frame["index_columns"] : nlohmann::json::array();
}

bool is_named(const nlohmann::json& index) {
  if (index.is_string()) return !index.get<std::string>().starts_with("__index_level_");
  return index.contains("name") && !index["name"].is_null();
}

/// Parquet stores durations, and the periods and intervals of pandas, as plain numbers. Only Arrow's copy of the schema
/// tells them apart. Returns what each such field holds, by its name.
std::map<std::string, std::string> fields_that_only_look_numeric(const parquet::FileMetaData& footer) {
  std::shared_ptr<arrow::Schema> schema;
  std::map<std::string, std::string> found;
  if (!parquet::arrow::FromParquetSchema(footer.schema(), parquet::ArrowReaderProperties(), footer.key_value_metadata(),
                                         &schema)
           .ok())
    return found;
  for (const auto& field : schema->fields()) {
    const auto* registered = dynamic_cast<const arrow::ExtensionType*>(field->type().get());
    std::string extension = registered != nullptr ? registered->extension_name() : "";
    if (field->HasMetadata()) extension = field->metadata()->Get("ARROW:extension:name").ValueOr(extension);
    if (field->type()->id() == arrow::Type::DURATION) found[field->name()] = "durations";
    if (extension == "pandas.period") found[field->name()] = "periods";
    if (extension == "pandas.interval") found[field->name()] = "intervals";
  }
  return found;
}

}  // namespace

Table::Table(SharedFile file) : file_(std::move(file)) {
  guarded([&] {
    reader_ = open();
    for (int group = 0; group < reader_->metadata()->num_row_groups(); ++group) {
      const auto rows = static_cast<std::size_t>(reader_->metadata()->RowGroup(group)->num_rows());
      dense_bytes({rows, 1}, file_->path);
      tops_.push_back(tops_.back() + rows);
    }
    read_schema();
  });
}

std::unique_ptr<parquet::ParquetFileReader> Table::open() const {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return parquet::ParquetFileReader::Open(std::make_shared<ArrowFile>(file_), properties);
}

void Table::read_schema() {
  const nlohmann::json indexes = indexes_of_pandas(*reader_->metadata());
  has_named_index_ = std::any_of(indexes.begin(), indexes.end(), is_named);
  const std::map<std::string, std::string> not_numbers = fields_that_only_look_numeric(*reader_->metadata());
  const parquet::SchemaDescriptor& schema = *reader_->metadata()->schema();
  for (int index = 0; index < schema.num_columns(); ++index) {
    const parquet::ColumnDescriptor& leaf = *schema.Column(index);
    const parquet::LogicalType& meaning = *leaf.logical_type();
    Column& column =
        columns_.emplace_back(Column{index, leaf.path()->ToDotString(), leaf.max_repetition_level(), type_of(leaf)});
    const bool is_time = meaning.is_date() || meaning.is_time() || meaning.is_timestamp() ||
                         leaf.physical_type() == parquet::Type::INT96;
    column.contents = is_time ? "dates or times" : "text or bytes";
    if (meaning.is_null()) column.contents = "only nulls";
    if (const parquet::schema::Node* list = list_around(leaf)) {
      column.name = list->path()->ToDotString();
    } else if (column.depth != 0) {
      column.type.reset();
      column.contents = "nested values";
    }
    if (const auto other = not_numbers.find(schema.GetColumnRoot(index)->name()); other != not_numbers.end()) {
      column.type.reset();
      column.contents = other->second;
    }
    column.is_index = std::count(indexes.begin(), indexes.end(), column.name) != 0;
  }
}

bool Table::has_more_than(std::size_t columns) const {
  return has_named_index_ || std::cmp_greater(std::ranges::count(columns_, false, &Column::is_index), columns);
}

int Table::group_of(std::size_t row) const {
  return static_cast<int>(std::ranges::upper_bound(tops_, row) - tops_.begin()) - 1;
}

std::size_t Table::values_in(int group, const Column& column) const {
  return guarded([&] { return reader_->metadata()->RowGroup(group)->ColumnChunk(column.index)->num_values(); });
}

Range Table::bytes_of(int group, const Column& column) const {
  return guarded([&] {
    const auto chunk = reader_->metadata()->RowGroup(group)->ColumnChunk(column.index);
    const bool has_dictionary = chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0;
    const std::size_t start = has_dictionary ? chunk->dictionary_page_offset() : chunk->data_page_offset();
    const std::size_t size = chunk->total_compressed_size();
    if (start > file_->size() || size > file_->size() - start) refuse_as_damaged("a column lies past its end");
    return Range{start, start + size};
  });
}

Lease Table::fetch(Range rows, std::span<const Column> columns) const {
  if (!file_->is_remote()) return nullptr;
  const int group = group_of(rows.begin);
  std::vector<Range> stored;
  for (const Column& column : columns) stored.push_back(bytes_of(group, column));
  // The other pieces of a row group need the same bytes.
  return file_->fetch(joined(std::move(stored)), rows == rows_of(group) ? Keep::until_decoded : Keep::while_held);
}

std::size_t Table::width_of(const Column& list) const {
  return rows() == 0 ? 0 : values_in(group_of(0), list) / rows_of(group_of(0)).size();
}

ArrayInfo Table::describe(const Column& column) const {
  ArrayInfo array{column.name,
                  {rows()},
                  column.type ? std::string(name_of(*column.type)) : column.contents,
                  column.type.has_value()};
  if (column.type && column.depth != 0) array.dimensions.push_back(width_of(column));
  return array;
}

Facts Table::facts(const Column& first) const {
  Facts facts{{"format", "Parquet"}, {"row groups", fmt::to_string(groups())}};
  if (groups() == 0) return facts;
  guarded([&] {
    const auto codec = reader_->metadata()->RowGroup(0)->ColumnChunk(first.index)->compression();
    facts.emplace_back("codec", arrow::util::Codec::GetCodecAsString(codec));
  });
  return facts;
}

void Table::refuse_as_damaged(const std::string& cause) const {
  throw InputError(file_->path, "cannot be read as Parquet, so it may be cut short or damaged: " +
                                    printable(cause.substr(0, cause.find('\n'))));
}

}  // namespace bsp::io::parquet_files
