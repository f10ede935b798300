#pragma once

#include "io/format.hpp"

namespace bsp::io::parquet_files {

/// Writes a column for each of the matrix's, called c1, c2 and so on. With a `name` it writes one column of lists, or
/// of single numbers if the matrix is a vector.
void write_table(const ConstMatrixRef& values, MatrixSpec spec, const std::string& name, Appender& out);

/// Returns a sink that gives each number or string of a record a column. Throws InputError for other types.
std::unique_ptr<RecordSink> write_records(AtomicFile& output, const RecordTypes& types, const WriteOptions& options);

/// Writes the columns of numbers and of text to an empty file, as CSV with a header. Throws InputError.
void write_as_text(SharedFile file, const File& text);

}  // namespace bsp::io::parquet_files
