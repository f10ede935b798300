// The user's running and recent jobs. Each has a numbered folder, with its status and its log; a lock on the log says
// that its master lives.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <bsp/config.hpp>

#include "io/file.hpp"

namespace bsp::registry {

struct PeerStatus {
  std::string host;
  /// starting, computing, waiting or ended.
  std::string state;
  std::int64_t superstep = 0;
  std::optional<int> round{};
  std::optional<double> progress{};
  /// Peers by their index, or "master". It lists the first few.
  std::vector<std::string> waits_for{};
};

struct JobStatus {
  int id = 0;
  std::string name;
  /// preparing, running, finishing, succeeded, failed, or died if the master ended without a word.
  std::string state;
  std::string host;
  int pid = 0;
  std::vector<std::string> command;
  /// In seconds since 1970.
  double started = 0;
  double seconds = 0;
  int attempt = 0;
  std::string failure;
  std::vector<PeerStatus> peers;

  [[nodiscard]] bool is_live() const { return state != "succeeded" && state != "failed" && state != "died"; }
  [[nodiscard]] std::string to_json() const;
};

/// The master's end. Trouble with its files never fails the job.
class JobRecord {
 public:
  /// Throws if the folder cannot be made.
  JobRecord(const Config& config, std::string name, std::vector<std::string> command);

  void append_to_log(std::string_view text);
  void set_state(std::string state, std::string failure = "");
  /// Whether enough time has passed to show the peers again.
  [[nodiscard]] bool is_due() const { return std::chrono::steady_clock::now() >= next_update_; }
  void show(int attempt, std::vector<PeerStatus> peers);

 private:
  void write_status();

  std::filesystem::path folder_;
  io::Descriptor lock_;
  io::Descriptor log_;
  std::size_t logged_bytes_ = 0;
  JobStatus status_;
  std::chrono::steady_clock::time_point next_update_;
};

/// Oldest first.
std::vector<JobStatus> list_jobs(const Config& config);

/// Throws InputError if there is no such job.
JobStatus find_job(const Config& config, int id);

/// What the job has printed, or its last 16 MiB or more.
std::string read_log(const Config& config, int id);

}  // namespace bsp::registry
