#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>

#include <bsp/core/convert.hpp>

#include "io/format.hpp"
#include "io/plugins/parquet/leaf_reader.hpp"
#include "io/plugins/parquet/sources.hpp"
#include "io/text/number.hpp"

namespace bsp::io::parquet_files {
namespace {

/// So many columns are decoded side by side, a run of rows at a time, so that each line of the matrix is written once.
constexpr std::size_t columns_at_a_time = 32;
constexpr std::size_t rows_at_a_time = 2048;
/// A piece of a row group decodes each column's dictionary again, so it must be much longer than one.
constexpr std::size_t least_piece_rows = std::size_t{1} << 20;

/// Returns a type that holds every column's values, if there is one, and otherwise f64.
ElementType common_type(const std::vector<Column>& columns, bool needs_nan) {
  ElementType common = columns.front().type.value_or(ElementType::f64);
  for (const Column& column : columns) {
    const ElementType type = column.type.value_or(ElementType::f64);
    if (is_integer(type) && is_integer(common)) {
      common = promoted_integers(common, type);
    } else if (type != common) {
      common = is_integer(type) || is_integer(common) ? ElementType::f64 : promoted(common, type);
    }
  }
  return needs_nan && is_integer(common) ? ElementType::f64 : common;
}

class ColumnsSource final : public ChunkedSource {
 public:
  ColumnsSource(std::shared_ptr<const Table> table, std::vector<Column> columns, bool is_one_dimensional,
                bool nulls_are_nan)
      : table_(std::move(table)),
        columns_(std::move(columns)),
        type_(common_type(columns_, nulls_are_nan)),
        is_one_dimensional_(is_one_dimensional),
        nulls_are_nan_(nulls_are_nan),
        grid_{cuts_of_row_groups(*table_, least_piece_rows), {0}} {
    dense_bytes(shape(), table_->file().path);
    // Large row groups are shared out by their columns.
    constexpr std::size_t least_chunk_entries = std::size_t{1} << 23;
    const std::size_t rows = table_->rows() / std::max<std::size_t>(grid_.row_cuts.size() - 1, 1) + 1;
    const std::size_t step = (least_chunk_entries / rows / columns_at_a_time + 1) * columns_at_a_time;
    while (grid_.col_cuts.back() < columns_.size())
      grid_.col_cuts.push_back(std::min(columns_.size(), grid_.col_cuts.back() + step));
  }

  [[nodiscard]] Shape shape() const override { return {table_->rows(), columns_.size()}; }
  [[nodiscard]] ElementType element_type() const override { return type_; }
  [[nodiscard]] bool is_one_dimensional() const override { return is_one_dimensional_; }
  [[nodiscard]] bool is_remote() const override { return table_->file().is_remote(); }
  [[nodiscard]] const ChunkGrid* chunks() const override { return &grid_; }
  [[nodiscard]] Facts facts() const override { return table_->facts(columns_.front()); }

  [[nodiscard]] std::vector<std::string_view> column_names() const override {
    std::vector<std::string_view> names(columns_.size());
    std::ranges::transform(columns_, names.begin(), &Column::name);
    return names;
  }

  [[nodiscard]] bool leaves_out_columns() const override { return table_->has_more_than(columns_.size()); }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& options) const override {
    const int group = table_->group_of(chunk.rows.begin);
    const std::span wanted = std::span(columns_).subspan(chunk.cols.begin, chunk.cols.size());
    const Lease lease = table_->fetch(chunk.rows, wanted);
    for (std::size_t first = 0; first < wanted.size(); first += columns_at_a_time) {
      const std::span some = wanted.subspan(first, std::min(columns_at_a_time, wanted.size() - first));
      table_->guarded(
          [&] { decode_columns(group, chunk.rows, some, to.part(0, first, to.rows, some.size()), options); });
    }
  }

 private:
  void decode_columns(int group, Range rows, std::span<const Column> columns, const MatrixRef& to,
                      const ReadOptions& options) const {
    std::deque<LeafReader> readers;
    for (const Column& column : columns)
      readers.emplace_back(*table_, group, column, rows.begin - table_->rows_of(group).begin);
    // The padding keeps the columns from falling into one set of the cache.
    constexpr std::size_t stride = rows_at_a_time + 16;
    std::vector<std::byte> buffer(columns.size() * stride * size_of(type_));
    for (std::size_t done = 0; done < rows.size(); done += rows_at_a_time) {
      const MatrixRef run(buffer.data(), type_, columns.size(), std::min(rows_at_a_time, rows.size() - done), stride);
      for (std::size_t col = 0; col < columns.size(); ++col)
        read_run(readers[col], columns[col], rows.begin + done, run.part(col, 0, 1, run.cols), options);
      convert(run.transposed(), to.part(done, 0, run.cols, run.rows));
    }
  }

  /// Fills the one row of `to` with the values of a column from `first_row` on.
  void read_run(LeafReader& reader, const Column& column, std::size_t first_row, const MatrixRef& to,
                const ReadOptions& options) const {
    for (std::size_t done = 0; done < to.cols;) {
      const LeafReader::Batch batch = reader.read(to.cols - done);
      if (batch.size() == 0) table_->refuse_as_damaged(fmt::format("the column {} ends early", excerpt(column.name)));
      const ConstMatrixRef values(batch.values.data, batch.values.type, 1, batch.values.rows);
      if (is_integer(values.type) && !is_integer(type_) && !has_noted_) {
        if (const auto loss = find_loss(values, type_); loss && !has_noted_.exchange(true)) {
          report_rounded_integer(
              options, table_->file().path,
              fmt::format("the integer {} in the column {} is rounded, since the columns together need {}", loss->value,
                          excerpt(column.name), name_of(type_)));
        }
      }
      convert(values, to.part(0, done, 1, values.cols));
      if (batch.has_nulls())
        spread_around_nulls(reader, batch, column, first_row + done, to.part(0, done, 1, batch.size()));
      done += batch.size();
    }
  }

  /// The values of `batch` lie at the start of `run`, and move to their rows.
  void spread_around_nulls(const LeafReader& reader, const LeafReader::Batch& batch, const Column& column,
                           std::size_t first_row, const MatrixRef& run) const {
    const auto is_null = [&](std::int16_t level) { return level != reader.full_definition(); };
    if (!nulls_are_nan_) {
      const std::size_t row =
          first_row + (std::ranges::find_if(batch.definitions, is_null) - batch.definitions.begin());
      throw InputError(table_->file().path,
                       fmt::format("the column {} has a null in row {}; --empty-cells nan reads nulls as NaN",
                                   excerpt(column.name), row));
    }
    const double nan = std::nan("");
    for (std::size_t row = batch.size(), present = batch.values.rows; row != present;) {
      --row;
      const ConstMatrixRef value =
          is_null(batch.definitions[row]) ? ConstMatrixRef(&nan, 1, 1) : ConstMatrixRef(run.part(0, --present, 1, 1));
      convert(value, run.part(0, row, 1, 1));
    }
  }

  std::shared_ptr<const Table> table_;
  std::vector<Column> columns_;
  ElementType type_;
  bool is_one_dimensional_;
  bool nulls_are_nan_;
  ChunkGrid grid_;
  mutable std::atomic<bool> has_noted_ = false;
};

}  // namespace

std::unique_ptr<MatrixSource> open_columns(std::shared_ptr<const Table> table, std::vector<Column> columns,
                                           bool is_one_dimensional, bool nulls_are_nan) {
  return std::make_unique<ColumnsSource>(std::move(table), std::move(columns), is_one_dimensional, nulls_are_nan);
}

}  // namespace bsp::io::parquet_files
