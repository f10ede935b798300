#pragma once

#include "io/format.hpp"

namespace bsp::io::hdf5 {

/// Returns the layout of a file with one contiguous dataset. Throws InputError if `name` will not do.
std::unique_ptr<DenseLayout> lay_out(MatrixSpec spec, const std::string& name);

}  // namespace bsp::io::hdf5
