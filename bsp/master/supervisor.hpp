#pragma once

#include "bsp/master/recovery.hpp"

namespace bsp::master {

/// Runs attempts until the peers have all ended well and all that they sent is in `job`. Only an accident is retried.
/// `command` is the app, then its arguments, and `directory` is the job's private folder.
void supervise(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
               const std::filesystem::path& directory);

}  // namespace bsp::master
