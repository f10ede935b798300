#pragma once

#include "io/format.hpp"

namespace bsp::io::zarr {

/// Writes the chunks of one array of format 3, and returns its zarr.json.
std::string write_array(const ConstMatrixRef& values, MatrixSpec spec, AtomicFolder& folder,
                        const WriteOptions& options);

/// A directory with one array, in either format.
extern const FolderKind single_array;

}  // namespace bsp::io::zarr
