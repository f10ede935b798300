#pragma once

#include <chrono>
#include <filesystem>

#include "bsp/master/failure.hpp"
#include "bsp/master/job_state.hpp"
#include "io/atomic_file.hpp"

namespace bsp::master {

/// The file that --report asks for. It is claimed at the start, so that a bad path does not waste a job.
class Report {
 public:
  /// Throws InputError.
  explicit Report(const std::filesystem::path& path);

  /// `failure` is null for a job that succeeded.
  void publish(const JobState& job, const JobFailure* failure);

 private:
  io::AtomicFile file_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::master
