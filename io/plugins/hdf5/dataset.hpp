#pragma once

#include "io/arrays/array_file.hpp"
#include "io/plugins/hdf5/library.hpp"

namespace bsp::io::hdf5 {

/// Returns a dataset of one or two dimensions as a matrix. `array` describes that matrix, which is the transpose of
/// the dataset if `is_transposed`. It needs the library's lock, and throws InputError.
std::unique_ptr<MatrixSource> open_dataset(std::shared_ptr<const OpenFile> file, Handle dataset, const ArrayInfo& array,
                                           bool is_transposed);

}  // namespace bsp::io::hdf5
