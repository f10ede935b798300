#pragma once

#include <chrono>

#include "bsp/config/settings.hpp"

namespace bsp::peer {

/// Where a peer stands in its `rounds` loop.
struct Loop {
  using Clock = std::chrono::steady_clock;

  bool entered = false;
  /// Peers meet to consider a checkpoint at the top of this round.
  std::int64_t next_meeting = 0;
  int last_meeting = 0;
  Clock::time_point last_meeting_time;
  Clock::time_point last_checkpoint_time;
};

}  // namespace bsp::peer
