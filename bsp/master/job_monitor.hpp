#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bsp/master/caller_link.hpp"
#include "bsp/registry/job_record.hpp"

namespace bsp::master {

/// Tells those who watch a job how far it has come: `bsp job`, and the program that called bsp::start. While it lives,
/// it also gets a copy of all that the master prints. One may exist at a time.
class JobMonitor {
 public:
  /// `caller` is null if bsp::start did not start this job.
  explicit JobMonitor(CallerLink* caller);
  JobMonitor(const JobMonitor&) = delete;
  JobMonitor& operator=(const JobMonitor&) = delete;
  ~JobMonitor();

  /// Enters the job in the list of `bsp job`. A job whose user has no home to write in runs without that.
  void enter_in_job_list(const Config& config, const std::string& name, const std::vector<std::string>& command_line);

  /// Returns true if someone is waiting for news of the peers.
  [[nodiscard]] bool is_due() const;
  /// `is_final` is set for an attempt's last news, which is passed on even if none is due.
  void show_peers(int attempt, std::vector<registry::PeerStatus> peers, std::optional<double> fraction, bool is_final);
  void show_finishing();
  /// Tells the caller of these outputs at once, because a signal may end the master before it hands over its result.
  void show_published(const std::map<std::string, std::filesystem::path>& outputs);
  /// `failure` is null if the job has succeeded.
  void show_end(const char* failure);

  /// The last 64 KiB or more of what the master has printed.
  [[nodiscard]] const std::string& log_tail() const { return log_tail_; }

 private:
  CallerLink* caller_;
  std::chrono::steady_clock::time_point next_for_caller_;
  std::optional<registry::JobRecord> record_;
  std::string log_tail_;
};

}  // namespace bsp::master
