#pragma once

#include <bsp/kernels/select.hpp>

namespace bsp::kernels::cuda {

/// The cards that NVIDIA's driver reports. It needs no part of the CUDA toolkit, to build or to run.
Survey ask_driver();

}  // namespace bsp::kernels::cuda
