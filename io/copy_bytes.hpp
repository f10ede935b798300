#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace bsp::io {

/// Returns the end of the copy. GCC 12's std::ranges::copy would go byte by byte, since its source is const.
inline std::byte* copy_bytes(std::span<const std::byte> from, std::byte* to) {
  return std::copy_n(from.data(), from.size(), to);
}

}  // namespace bsp::io
