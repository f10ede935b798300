#pragma once

#include "io/format.hpp"

namespace bsp::io::zarr {

/// Writes the chunks of one array of format 3, and returns its zarr.json.
FolderMarker write_array(const ConstMatrixRef& values, MatrixSpec spec, AtomicFolder& folder,
                         const WriteOptions& options);

/// Returns true for the names that the files of a single array have, in either format.
bool is_file_of_an_array(const std::string& name);

}  // namespace bsp::io::zarr
