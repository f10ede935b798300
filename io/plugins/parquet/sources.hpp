// The two ways in which a Parquet file holds a matrix. Both calls throw InputError.
#pragma once

#include "io/plugins/parquet/table.hpp"

namespace bsp::io::parquet_files {

/// Each row of the matrix is one list.
std::unique_ptr<MatrixSource> open_lists(std::shared_ptr<const Table> table, const Column& column);

/// Each column of the matrix is one of `columns`, which all hold single numbers.
std::unique_ptr<MatrixSource> open_columns(std::shared_ptr<const Table> table, std::vector<Column> columns,
                                           bool is_one_dimensional, bool nulls_are_nan);

/// Returns cuts between all row groups, and inside those that have at least twice `least_rows`.
std::vector<std::size_t> cuts_of_row_groups(const Table& table, std::size_t least_rows);

}  // namespace bsp::io::parquet_files
