#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "bsp/master/failure.hpp"
#include "bsp/master/job_state.hpp"
#include "io/atomic_file.hpp"

namespace bsp::master {

/// The files that --report and --trace ask for. They are claimed at the start, so that a bad path does not waste a job.
class Reports {
 public:
  /// Throws InputError.
  explicit Reports(const Config& config);

  /// `failure` is null for a job that succeeded.
  void publish(JobState& job, const JobError* failure);

 private:
  std::optional<io::AtomicFile> report_;
  std::optional<io::AtomicFile> trace_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::master
