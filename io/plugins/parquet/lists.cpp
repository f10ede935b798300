#include <fmt/format.h>

#include <algorithm>

#include <bsp/core/convert.hpp>

#include "io/format.hpp"
#include "io/plugins/parquet/leaf_reader.hpp"
#include "io/plugins/parquet/sources.hpp"
#include "io/text/number.hpp"

namespace bsp::io::parquet_files {
namespace {

/// A piece of a row group decodes the dictionary again, and a page at each end in vain. Some writers' pages have 100
/// MB.
constexpr std::size_t least_piece_bytes = std::size_t{128} << 20;

class ListSource final : public ChunkedSource {
 public:
  ListSource(std::shared_ptr<const Table> table, Column column)
      : table_(std::move(table)), column_(std::move(column)), width_(table_->width_of(column_)) {
    const std::size_t row_bytes =
        dense_bytes(shape(), table_->file().path, element_type()) / std::max<std::size_t>(table_->rows(), 1);
    for (int group = 0; group < table_->groups(); ++group) {
      const std::size_t rows = table_->rows_of(group).size();
      if (table_->values_in(group, column_) != rows * width_ || (rows != 0 && width_ == 0)) refuse_fault_in(group);
    }
    grid_ = {cuts_of_row_groups(*table_, least_piece_bytes / std::max<std::size_t>(row_bytes, 1) + 1), {0, width_}};
  }

  [[nodiscard]] Shape shape() const override { return {table_->rows(), width_}; }
  [[nodiscard]] ElementType element_type() const override { return column_.type.value_or(ElementType::f64); }
  [[nodiscard]] bool is_remote() const override { return table_->file().is_remote(); }
  [[nodiscard]] bool leaves_out_columns() const override { return table_->has_more_than(1); }
  [[nodiscard]] const ChunkGrid* chunks() const override { return &grid_; }

  [[nodiscard]] Facts facts() const override {
    Facts facts = table_->facts(column_);
    facts.emplace_back("name", column_.name);
    return facts;
  }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& /*options*/) const override {
    const int group = table_->group_of(chunk.rows.begin);
    const Range rows = table_->rows_of(group);
    const Lease lease = table_->fetch(chunk.rows, {&column_, 1});
    table_->guarded([&] {
      LeafReader reader(*table_, group, column_, (chunk.rows.begin - rows.begin) * width_);
      for (std::size_t done = 0; done < chunk.size();) {
        const LeafReader::Batch batch = reader.read(chunk.size() - done);
        if (batch.size() == 0 || batch.has_nulls() || !has_even_rows(batch, done)) refuse_fault_in(group);
        // The rows of `to` have no gaps, so a batch may run over several.
        ConstMatrixRef values = batch.values;
        values = {values.data, values.type, 1, values.rows};
        convert(values, {to.address(done / width_, done % width_), to.type, 1, values.cols});
        done += batch.size();
      }
      const LeafReader::Batch next = reader.read(1);
      if (next.size() != 0 && next.repetitions.front() != 0) refuse_fault_in(group);
    });
  }

 private:
  /// Returns true if rows start at each multiple of the width and nowhere else. `first` is the batch's first value.
  [[nodiscard]] bool has_even_rows(const LeafReader::Batch& batch, std::size_t first) const {
    std::uint16_t starts = 0;
    for (const std::int16_t level : batch.repetitions)
      starts = static_cast<std::uint16_t>(starts + (level == 0 ? 1 : 0));
    for (std::size_t at = (width_ - first % width_) % width_; at < batch.size(); at += width_, --starts) {
      if (batch.repetitions[at] != 0) return false;
    }
    return starts == 0;
  }

  /// Goes through the first row group, whose first row sets the length, and then through the one with the fault.
  [[noreturn]] void refuse_fault_in(int faulty) const {
    std::optional<std::size_t> first_length;
    table_->guarded([&] {
      for (const int group : {table_->group_of(0), faulty}) find_fault(group, first_length);
    });
    table_->refuse_as_damaged(fmt::format("row group {} does not have the values that the footer promises", faulty));
  }

  void find_fault(int group, std::optional<std::size_t>& first_length) const {
    if (group >= table_->groups()) return;
    std::size_t row = table_->rows_of(group).begin;
    std::size_t length = 0;
    const auto refuse = [&](const std::string& fault) {
      throw InputError(table_->file().path, fmt::format("the column {} {}", excerpt(column_.name), fault));
    };
    const auto end_row = [&] {
      if (!first_length) first_length = length;
      if (length != *first_length)
        refuse(fmt::format("is ragged: row {} has {} values, and row 0 has {}", row, length, *first_length));
      ++row;
      length = 0;
    };
    LeafReader reader(*table_, group, column_, 0);
    for (LeafReader::Batch batch; (batch = reader.read(SIZE_MAX)).size() != 0;) {
      for (std::size_t at = 0; at < batch.size(); ++at, ++length) {
        if (batch.repetitions[at] == 0 && length != 0) end_row();
        const int missing_levels = reader.full_definition() - batch.definitions[at];
        if (missing_levels == 1 && reader.allows_null_values())
          refuse(fmt::format("has a null in row {}, at element {}", row, length));
        if (missing_levels != 0) refuse(fmt::format("has a null or an empty list in row {}", row));
      }
    }
    if (length != 0) end_row();
  }

  std::shared_ptr<const Table> table_;
  Column column_;
  std::size_t width_;
  ChunkGrid grid_;
};

}  // namespace

std::vector<std::size_t> cuts_of_row_groups(const Table& table, std::size_t least_rows) {
  constexpr std::size_t most_pieces = 1024;
  std::vector<std::size_t> cuts{0};
  for (int group = 0; group < table.groups(); ++group) {
    const Range rows = table.rows_of(group);
    const std::size_t pieces = rows.empty() ? 0 : std::clamp<std::size_t>(rows.size() / least_rows, 1, most_pieces);
    for (std::size_t piece = 0; piece < pieces; ++piece)
      cuts.push_back(rows.begin + split(rows.size(), pieces, piece).end);
  }
  return cuts;
}

std::unique_ptr<MatrixSource> open_lists(std::shared_ptr<const Table> table, const Column& column) {
  if (column.depth > 1)
    throw InputError(table->file().path, excerpt(column.name) + " holds lists of lists, not a matrix");
  return std::make_unique<ListSource>(std::move(table), column);
}

}  // namespace bsp::io::parquet_files
