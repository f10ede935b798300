#include "io/checksum.hpp"

#include <xxhash.h>
#ifdef BSP_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

namespace bsp::io {

std::uint64_t checksum(std::span<const std::byte> bytes) {
  const std::uint64_t sum = XXH3_64bits(bytes.data(), bytes.size());
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return sum & 0;  // A fuzzer cannot forge checksums, and would never reach the code behind them.
#else
  return sum;
#endif
}

}  // namespace bsp::io
