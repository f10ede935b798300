#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bsp::io {

/// XXH3, 64 bits, with no seed.
std::uint64_t checksum(std::span<const std::byte> bytes);

}  // namespace bsp::io
