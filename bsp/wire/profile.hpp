// Where one peer's time went, for --report and --trace.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <bsp/codec.hpp>

namespace bsp::wire {

/// One superstep, or several in a row. Times are in seconds.
struct Step {
  /// Since the peer got its job.
  double start = 0;
  double computing = 0;
  /// Inside the runtime's calls, and busy.
  double communicating = 0;
  /// Inside them, with nothing to do until another process acts.
  double waiting = 0;
  /// To and from other peers.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  /// Barriers and collectives.
  std::uint64_t meetings = 0;
};

struct Profile {
  std::int64_t first_superstep = 0;
  /// The supersteps in each step. It doubles whenever the steps would grow too many.
  std::int64_t stride = 1;
  std::vector<Step> steps;
  /// The bytes sent to each other process, with the master after the peers.
  std::map<int, std::uint64_t> traffic;
  /// The BSP parameters in seconds, for a byte and for a barrier. Zero unless they were measured.
  double g = 0;
  double l = 0;

  auto fields() { return std::tie(first_superstep, stride, steps, traffic, g, l); }
};

}  // namespace bsp::wire
