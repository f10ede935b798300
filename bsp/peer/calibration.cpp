#include "bsp/peer/calibration.hpp"

#include <algorithm>

namespace bsp::peer {

namespace {

/// The median time of an exchange in which each peer passes `bytes` to the next.
double time_exchanges(Communicator& communicator, int next, std::size_t bytes, std::size_t count) {
  const detail::Packet load{std::vector<std::byte>(bytes), {}};
  std::vector<double> seconds(count);
  for (double& time : seconds) {
    const auto start = std::chrono::steady_clock::now();
    communicator.contribute(next, load);
    communicator.complete({Collective::barrier});
    time = config::Seconds(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[count / 2];
}

}  // namespace

void calibrate(Communicator& communicator, int next, wire::Profile& profile) {
  constexpr std::size_t bytes = std::size_t{240} << 10;
  profile.l = time_exchanges(communicator, next, 8, 15);
  profile.g = std::max(0.0, time_exchanges(communicator, next, bytes, 5) - profile.l) / bytes;
}

}  // namespace bsp::peer
