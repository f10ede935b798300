#pragma once

#include "io/format.hpp"

namespace bsp::io::parquet_files {

/// Writes a column for each of the matrix's, called c1, c2 and so on. With a `name` it writes one column of lists, or
/// of single numbers if the matrix is a vector.
void write_table(const ConstMatrixRef& values, MatrixSpec spec, const std::string& name, Appender& out);

}  // namespace bsp::io::parquet_files
