#pragma once

#include <optional>

#include <bsp/kernels/select.hpp>

namespace bsp::kernels::cuda {

/// Returns the cards that a peer will see, as NVIDIA's management library (NVML) lists them. It does not start CUDA.
///
/// Returns nothing unless the answer is certain and there is a card: so not without the library, with a partitioned
/// card, or with a CUDA_VISIBLE_DEVICES that it cannot follow. The caller must then ask the driver.
std::optional<Survey> ask_management_library();

}  // namespace bsp::kernels::cuda
