#include "bsp/peer/calibration.hpp"

#include <algorithm>

namespace bsp::peer {

namespace {

/// The median time of a meeting at which each peer passes `bytes` to the next.
double time_meetings(detail::PeerState& peer, std::size_t bytes, std::size_t count) {
  const Purpose purpose{Purpose::Call::all_gather};
  const detail::Packet load{std::vector<std::byte>(bytes), {}};
  std::vector<double> seconds(count);
  for (double& time : seconds) {
    const auto start = std::chrono::steady_clock::now();
    peer.exchange.add(purpose.call, (peer.index + 1) % peer.count, load);
    peer.meet(purpose);
    time = config::Seconds(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[count / 2];
}

}  // namespace

void calibrate(detail::PeerState& peer, wire::Profile& profile) {
  constexpr std::size_t bytes = std::size_t{240} << 10;
  profile.l = time_meetings(peer, 8, 15);
  profile.g = std::max(0.0, time_meetings(peer, bytes, 5) - profile.l) / bytes;
}

}  // namespace bsp::peer
