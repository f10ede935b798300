#include "io/text/chunks.hpp"

#include <cstdint>
#include <cstring>

namespace bsp::io {

namespace {

/// A comparison gives -1 in each lane where it holds.
using Lanes [[gnu::vector_size(16)]] = std::int8_t;

/// Lanes past the end of `text` are zero.
Lanes lanes_of(std::string_view text) {
  Lanes lanes{};
  text.size() >= sizeof lanes ? std::memcpy(&lanes, text.data(), sizeof lanes)
                              : std::memcpy(&lanes, text.data(), text.size());
  return lanes;
}

}  // namespace

std::size_t Chunks::count_plain_lines(std::size_t chunk) const {
  constexpr std::size_t block = 127 * sizeof(Lanes);  // A lane's count then fits it.
  const Range all{lines(chunk).position(), bytes(chunk).end};
  if (all.begin >= all.end || (text_[all.begin] != '-' && (text_[all.begin] < '0' || text_[all.begin] > '9'))) return 0;
  std::size_t total = 1;
  for (std::size_t first = all.begin + 1; first < all.end; first += block) {
    Lanes counts{};
    Lanes odd{};
    for (std::size_t at = first; at < std::min(first + block, all.end); at += sizeof(Lanes)) {
      const Lanes before = lanes_of({&text_[at - 1], all.end - at});
      const Lanes here = lanes_of({&text_[at], all.end - at});
      counts -= before == '\n';
      odd |= ((before == '\n') & (here != '-') & ((here < '0') | (here > '9'))) | ((before == '\r') & (here != '\n'));
    }
    for (std::size_t lane = 0; lane < sizeof(Lanes); ++lane) {
      if (odd[lane] != 0) return 0;
      total += static_cast<std::uint8_t>(counts[lane]);
    }
  }
  return total;
}

}  // namespace bsp::io
