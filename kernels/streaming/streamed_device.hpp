#pragma once

#include <memory>

#include "kernels/module.hpp"
#include "kernels/streaming/gpu.hpp"

namespace bsp::kernels::streaming {

/// A Device that streams its products through `gpu`.
std::unique_ptr<Device> make_device(const DeviceInfo& info, std::unique_ptr<Gpu> gpu, Share share,
                                    std::size_t staging_bytes = std::size_t{8} << 20);

}  // namespace bsp::kernels::streaming
