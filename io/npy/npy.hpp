#pragma once

#include "io/matrix_format.hpp"

namespace bsp::io::npy {

/// NumPy's .npy: read in any real type, byte order and memory order; written as float64 in C order.
extern const MatrixFormat matrix_format;

}  // namespace bsp::io::npy
