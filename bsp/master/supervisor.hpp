#pragma once

#include <functional>

#include "bsp/master/recovery.hpp"

namespace bsp::master {

/// Runs attempts until the peers have all ended well, and calls `finish` once all that they sent is in `job`. That is
/// after they have exited, unless the app has called Job::finish_while_peers_exit(). Only a crash, a freeze or a lost
/// link is retried. `command` is the app, then its arguments, and `directory` is the job's private folder.
void supervise(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
               const std::filesystem::path& directory, const std::function<void()>& finish);

}  // namespace bsp::master
