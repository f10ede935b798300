// Text formats that list a matrix's entries with their places, and would be misread as delimited text.
#pragma once

#include "io/format.hpp"

namespace bsp::io {

/// Opens Octave's text for a sparse or a diagonal matrix. Returns null if the file is not Octave's, or holds one full
/// matrix, which is delimited text. Throws InputError for Octave's other types, and for several variables.
std::unique_ptr<MatrixSource> open_octave(const SharedFile& file);

/// Opens LIBSVM's lines of `label index:value ...`, or returns null if the file does not start like them.
std::unique_ptr<MatrixSource> open_libsvm(const SharedFile& file);

}  // namespace bsp::io
