// The dense layout of a .rows file.
#pragma once

#include "io/rows/container.hpp"

namespace bsp::io::rows {

std::unique_ptr<MatrixSource> open_dense(SharedFile file);

std::unique_ptr<DenseLayout> lay_out_dense(MatrixSpec spec);

/// Returns true if the file has a graph, and no matrix beside it.
bool holds_only_a_graph(const Container& container);

/// Opens the graph of a file as one column of bytes. Throws InputError if it has none.
std::unique_ptr<MatrixSource> open_graph(SharedFile file);

}  // namespace bsp::io::rows
