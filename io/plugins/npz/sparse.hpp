// The sparse matrices of scipy.sparse.save_npz.
#pragma once

#include "io/plugins/npz/archive.hpp"

namespace bsp::io::npz {

bool holds_sparse_matrix(const Archive& archive);

/// Throws InputError.
std::unique_ptr<MatrixSource> open_sparse(std::shared_ptr<const Archive> archive);

}  // namespace bsp::io::npz
