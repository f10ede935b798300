#pragma once

#include "io/format.hpp"

namespace bsp::io {

/// Returns the matrix that has the rows of each part in turn. Its element type is that of the parts, or f64 if theirs
/// differ. `array` is the name of the array in each. Throws InputError if their widths differ.
std::unique_ptr<MatrixSource> stacked(const std::vector<SharedFile>& parts, const ReadOptions& options,
                                      const std::string& array = {});

}  // namespace bsp::io
