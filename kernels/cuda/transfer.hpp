#pragma once

#include <cuda_runtime_api.h>

#include "kernels/streaming/transfer.hpp"

namespace bsp::kernels::cuda {

/// Throws std::runtime_error if the card refuses the launch.
void launch_transfer(const streaming::Transfer& transfer, cudaStream_t stream);

}  // namespace bsp::kernels::cuda
