#pragma once

#include <string>
#include <vector>

#include "bsp/master/job_state.hpp"

namespace bsp::master {

/// Starts the job's peers as executions of `command`, and returns once all have ended well and all that they sent is
/// in `job`. Otherwise it throws, naming the cause and not its victims. Either way no peer outlives the call.
void supervise(JobState& job, const std::vector<std::string>& command);

}  // namespace bsp::master
