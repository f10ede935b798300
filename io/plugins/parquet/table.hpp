#pragma once

#include <parquet/file_reader.h>

#include <optional>

#include "io/arrays/array_file.hpp"

namespace bsp::io::parquet_files {

/// One leaf of a file's schema.
struct Column {
  int index = 0;
  /// A column inside a structure has its path, with dots.
  std::string name;
  /// It is 1 for a list, and more for lists of lists.
  int depth = 0;
  /// It is not set unless the column holds numbers. Decimals count as f64.
  std::optional<ElementType> type;
  /// What it holds, for a column that has no `type`.
  std::string contents;
  /// pandas has stored the index of a frame in it.
  bool is_index = false;
};

/// An open Parquet file. Threads may share it.
class Table {
 public:
  /// Throws InputError.
  explicit Table(SharedFile file);

  [[nodiscard]] const MappedFile& file() const { return *file_; }
  [[nodiscard]] parquet::ParquetFileReader& reader() const { return *reader_; }
  /// Returns another reader of the file. Throws the library's errors.
  [[nodiscard]] std::unique_ptr<parquet::ParquetFileReader> open() const;
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  /// Returns true if a matrix of that many of the columns leaves something out. An index without a name does not count.
  [[nodiscard]] bool has_more_than(std::size_t columns) const;

  [[nodiscard]] std::size_t rows() const { return tops_.back(); }
  [[nodiscard]] int groups() const { return static_cast<int>(tops_.size()) - 1; }
  [[nodiscard]] Range rows_of(int group) const { return {tops_[group], tops_[group + 1]}; }
  [[nodiscard]] int group_of(std::size_t row) const;
  /// Returns the number of values that the footer promises, nulls included.
  [[nodiscard]] std::size_t values_in(int group, const Column& column) const;
  /// Fetches some columns of the row group that holds `rows`, all at once.
  [[nodiscard]] Lease fetch(Range rows, std::span<const Column> columns) const;

  /// Returns the length of a column's lists, as far as the footer tells it.
  [[nodiscard]] std::size_t width_of(const Column& list) const;
  [[nodiscard]] ArrayInfo describe(const Column& column) const;
  [[nodiscard]] Facts facts(const Column& first) const;

  /// Returns what `work` returns, and turns the library's errors into InputError.
  template <class Work>
  auto guarded(Work work) const {  // NOLINT(modernize-use-nodiscard): some work returns nothing
    try {
      return work();
    } catch (const parquet::ParquetException& error) {
      refuse_as_damaged(error.what());
    }
  }
  [[noreturn]] void refuse_as_damaged(const std::string& cause) const;

 private:
  void read_schema();
  [[nodiscard]] Range bytes_of(int group, const Column& column) const;

  SharedFile file_;
  std::unique_ptr<parquet::ParquetFileReader> reader_;
  std::vector<Column> columns_;
  bool has_named_index_ = false;
  /// The first row of each row group, and then the number of rows.
  std::vector<std::size_t> tops_{0};
};

}  // namespace bsp::io::parquet_files
