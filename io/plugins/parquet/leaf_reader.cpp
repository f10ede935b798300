#include "io/plugins/parquet/leaf_reader.hpp"

#include <cmath>

#include <bsp/core/convert.hpp>

namespace bsp::io::parquet_files {
namespace {

/// The levels and the values of this many stay in the cache together.
constexpr std::size_t most_in_a_batch = 4096;

/// One division rounds correctly if both numbers are exact as doubles, which is so up to 15 digits.
double scaled(long double digits, int scale) {
  const auto rounded = static_cast<double>(digits);
  if (rounded == digits && scale <= 22) return rounded / std::pow(10.0, scale);
  return static_cast<double>(digits / std::pow(10.0L, scale));
}

}  // namespace

LeafReader::LeafReader(const Table& table, int group, const Column& column, std::size_t first)
    : leaf_(table.reader().metadata()->schema()->Column(column.index)),
      is_unsigned_(column.type >= ElementType::u8),
      values_to_skip_(first),
      definitions_(most_in_a_batch),
      repetitions_(most_in_a_batch),
      stored_(most_in_a_batch) {
  std::unique_ptr<parquet::PageReader> pages = table.reader().RowGroup(group)->GetColumnPageReader(column.index);
  if (first != 0) {
    pages->set_data_page_filter([this](const parquet::DataPageStats& page) {
      is_at_first_page_ = is_at_first_page_ || std::cmp_greater(page.num_values, values_to_skip_);
      if (!is_at_first_page_) values_to_skip_ -= page.num_values;
      return !is_at_first_page_;
    });
  }
  reader_ = parquet::ColumnReader::Make(leaf_, std::move(pages));
  if (!reader_->HasNext()) return;
  while (values_to_skip_ != 0 && reader_->HasNext()) values_to_skip_ -= read(values_to_skip_).size();
}

template <class Reader>
LeafReader::Batch LeafReader::read_as(std::size_t most, ElementType type) {
  auto* const values = reinterpret_cast<typename Reader::T*>(stored_.data());
  std::int64_t present = 0;
  const auto count = static_cast<std::size_t>(
      dynamic_cast<Reader&>(*reader_).ReadBatch(static_cast<std::int64_t>(std::min(most, most_in_a_batch)),
                                                definitions_.data(), repetitions_.data(), values, &present));
  return {{values, type, static_cast<std::size_t>(present), 1},
          std::span(definitions_).first(count),
          std::span(repetitions_).first(count)};
}

LeafReader::Batch LeafReader::read(std::size_t most) {
  Batch batch;
  switch (leaf_->physical_type()) {
    case parquet::Type::BOOLEAN:
      return read_as<parquet::BoolReader>(most, ElementType::u8);
    case parquet::Type::FLOAT:
      return read_as<parquet::FloatReader>(most, ElementType::f32);
    case parquet::Type::DOUBLE:
      return read_as<parquet::DoubleReader>(most, ElementType::f64);
    case parquet::Type::INT32:
      batch = read_as<parquet::Int32Reader>(most, is_unsigned_ ? ElementType::u32 : ElementType::i32);
      break;
    case parquet::Type::INT64:
      batch = read_as<parquet::Int64Reader>(most, is_unsigned_ ? ElementType::u64 : ElementType::i64);
      break;
    default:
      batch = read_as<parquet::FixedLenByteArrayReader>(most, ElementType::u64);
      batch.values = gather({static_cast<const parquet::FixedLenByteArray*>(batch.values.data), batch.values.rows});
      return batch;
  }
  if (leaf_->logical_type()->is_decimal()) batch.values = scale_decimals(batch.values);
  return batch;
}

ConstMatrixRef LeafReader::scale_decimals(const ConstMatrixRef& unscaled) {
  std::vector<std::int64_t> digits(unscaled.rows);
  convert(unscaled, {digits.data(), digits.size(), 1});
  converted_.clear();
  for (const std::int64_t value : digits) converted_.push_back(scaled(value, leaf_->type_scale()));
  return {converted_.data(), converted_.size(), 1};
}

/// The library gives pointers to values of a fixed length. They are halves, or decimals as big-endian integers.
ConstMatrixRef LeafReader::gather(std::span<const parquet::FixedLenByteArray> values) {
  converted_.resize(values.size());
  if (leaf_->logical_type()->is_float16()) {
    const MatrixRef halves(converted_.data(), ElementType::f16, values.size(), 1);
    for (std::size_t row = 0; row < values.size(); ++row)
      std::memcpy(halves.address(row, 0), values[row].ptr, sizeof(Float16));
    return halves;
  }
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::span bytes(values[row].ptr, leaf_->type_length());
    long double digits = bytes.front() >= 0x80 ? -1 : 0;
    for (const std::uint8_t byte : bytes) digits = 256 * digits + byte;
    converted_[row] = scaled(digits, leaf_->type_scale());
  }
  return {converted_.data(), converted_.size(), 1};
}

}  // namespace bsp::io::parquet_files
