#include "bsp/master/time_analysis.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bsp::master {

namespace {

/// The others have also waited for slower peers, which no transport can shorten.
wire::BarrierTime least_barrier_time(std::span<const JobResults::PeerResult> peers) {
  const auto seconds = [](const JobResults::PeerResult& peer) { return peer.summary.barriers.seconds; };
  return std::ranges::min_element(peers, {}, seconds)->summary.barriers;
}

}  // namespace

TimeByCause time_by_cause(std::span<const JobResults::PeerResult> peers) {
  const auto count = static_cast<double>(peers.size());
  TimeByCause time;
  double inside = 0;
  for (std::size_t step = 0; step < peers.front().summary.profile.steps.size(); ++step) {
    double longest = 0;
    wire::Step mean;
    for (const JobResults::PeerResult& peer : peers) {
      const wire::Step& own = peer.summary.profile.steps.at(step);
      longest = std::max(longest, own.computing);
      mean.computing += own.computing / count;
      mean.communicating += own.communicating / count;
      mean.waiting += own.waiting / count;
    }
    time.computing += mean.computing;
    time.imbalance += std::clamp(longest - mean.computing, 0.0, std::max(mean.waiting, 0.0));
    inside += mean.communicating + mean.waiting;
  }
  double in_barriers = 0;
  for (const JobResults::PeerResult& peer : peers) in_barriers += peer.summary.barriers.seconds / count;
  // Waiting for a slower peer happens in barriers too, unless the calls were large.
  time.barriers = std::clamp(in_barriers - time.imbalance, 0.0, std::max(inside - time.imbalance, 0.0));
  time.data = std::max(inside - time.imbalance - time.barriers, 0.0);
  return time;
}

std::optional<std::string> advise_on_barriers(std::span<const JobResults::PeerResult> peers, double seconds) {
  // The first few barriers open connections and wait for peers to start, which says nothing about their latency.
  constexpr std::uint64_t least_barriers = 100;
  if (peers.size() < 2) return std::nullopt;
  const wire::BarrierTime barriers = least_barrier_time(peers);
  if (barriers.count < least_barriers || 3 * barriers.seconds <= seconds) return std::nullopt;
  return fmt::format("{:.0f}% of this job's time went to {} barriers and small collectives; --transport shm would help",
                     std::min(100.0, 100 * barriers.seconds / seconds), barriers.count);
}

}  // namespace bsp::master
