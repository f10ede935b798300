#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda/tiled_shapes.hpp"

namespace bsp::kernels::cuda {

/// Whether the current card, and the code that was built for it, can run the tensor-core kernel.
bool can_use_tensor_cores();

/// For float and double. Throws std::runtime_error if the card refuses the launch.
template <class T>
Geometry launch_tiled(const streaming::Operands<T>& product, const TiledRequest& request, cudaStream_t stream);

}  // namespace bsp::kernels::cuda
