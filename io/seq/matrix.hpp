// A matrix as SequenceFiles: a record for each row, with the row's number as its key.
#pragma once

#include "io/format.hpp"

namespace bsp::io::seq {

std::unique_ptr<MatrixSource> open_parts(const std::filesystem::path& name, const std::vector<SharedFile>& parts);

/// The vectors hold doubles. Throws InputError for an integer that a double cannot hold exactly.
void encode_matrix(const ConstMatrixRef& values, Appender& out, const WriteOptions& options);

}  // namespace bsp::io::seq
