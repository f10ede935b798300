#pragma once

#include "io/matrix_format.hpp"

namespace bsp::io::rows {

/// The dense layout of a .rows file.
extern const MatrixFormat matrix_format;

}  // namespace bsp::io::rows
