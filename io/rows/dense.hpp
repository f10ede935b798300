// The dense layout of a .rows file.
#pragma once

#include "io/format.hpp"

namespace bsp::io::rows {

std::unique_ptr<MatrixSource> open_dense(SharedFile file);

std::unique_ptr<DenseLayout> lay_out_dense(MatrixSpec spec);

}  // namespace bsp::io::rows
