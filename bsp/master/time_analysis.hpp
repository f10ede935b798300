// What the peers' own accounts of their time say about the job as a whole.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "bsp/master/job_results.hpp"

namespace bsp::master {

/// The seconds of the average peer, by cause. They add up to its whole time.
struct TimeByCause {
  double computing = 0;
  /// Waiting for the peer that computed longest in the same superstep.
  double imbalance = 0;
  /// The latency of barriers, and of collectives that moved little.
  double barriers = 0;
  /// The rest of the time inside the runtime's calls, which went to moving data.
  double data = 0;
};

/// The peers must have recorded profiles.
TimeByCause time_by_cause(std::span<const JobResults::PeerResult> peers);

/// Returns a sentence that recommends --transport shm, if barriers took over a third of the job's `seconds`.
std::optional<std::string> advise_on_barriers(std::span<const JobResults::PeerResult> peers, double seconds);

}  // namespace bsp::master
