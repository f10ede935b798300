#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "bsp/master/job_results.hpp"

namespace bsp::master {

/// All calls of one collective in one group.
struct CallSummary {
  std::uint64_t calls = 0;
  /// Of the member that spent longest in them.
  double seconds = 0;
  /// Of the busiest member and the busiest host, as bsp::Cost defines them.
  Cost counted;
  Cost modelled;
  /// The frames that left the host that sent most.
  std::uint64_t host_frames = 0;
};

struct GroupSummary {
  std::string name;
  /// In the group's order.
  std::vector<int> peers;
  std::map<Collective, CallSummary> calls;
};

/// Joins the members' accounts of each group. The groups come in the order in which their first peers used them.
std::vector<GroupSummary> summarise_groups(std::span<const JobResults::PeerResult> peers);

}  // namespace bsp::master
