#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "kernels/search/card.hpp"

namespace bsp::kernels::cuda {

/// Returns the kernels of a search. Before each launch it calls `stream`, which must also make the card current. A
/// launch throws std::runtime_error if the card refuses it.
std::unique_ptr<search::CardKernels> make_search_kernels(std::function<cudaStream_t()> stream);

}  // namespace bsp::kernels::cuda
