#pragma once

#include <parquet/column_reader.h>

#include "io/plugins/parquet/table.hpp"

namespace bsp::io::parquet_files {

/// Reads the values of one numeric column in one row group. Its calls throw the library's errors.
class LeafReader {
 public:
  /// What one read has found. The views last until the next.
  struct Batch {
    /// One column, with those values that are not null.
    ConstMatrixRef values;
    /// These two have an entry for each value, null or not. A repetition level of 0 starts a row.
    std::span<const std::int16_t> definitions;
    std::span<const std::int16_t> repetitions;

    [[nodiscard]] std::size_t size() const { return definitions.size(); }
    [[nodiscard]] bool has_nulls() const { return values.rows != size(); }
  };

  /// It starts at value number `first`, and passes over the pages before that without decoding them.
  LeafReader(const Table& table, int group, const Column& column, std::size_t first);
  LeafReader(const LeafReader&) = delete;
  LeafReader& operator=(const LeafReader&) = delete;

  /// The definition level of a value that is not null.
  [[nodiscard]] int full_definition() const { return leaf_->max_definition_level(); }
  [[nodiscard]] bool allows_null_values() const { return leaf_->schema_node()->is_optional(); }

  /// Reads up to `most` values, and none only at the end.
  Batch read(std::size_t most);

 private:
  template <class Reader>
  Batch read_as(std::size_t most, ElementType type);
  [[nodiscard]] ConstMatrixRef scale_decimals(const ConstMatrixRef& unscaled);
  [[nodiscard]] ConstMatrixRef gather(std::span<const parquet::FixedLenByteArray> values);

  const parquet::ColumnDescriptor* leaf_;
  bool is_unsigned_;
  std::size_t values_to_skip_;
  bool is_at_first_page_ = false;
  std::shared_ptr<parquet::ColumnReader> reader_;
  std::vector<std::int16_t> definitions_;
  std::vector<std::int16_t> repetitions_;
  /// A value takes up to eight bytes.
  std::vector<std::uint64_t> stored_;
  std::vector<double> converted_;
};

}  // namespace bsp::io::parquet_files
