#pragma once

#include <chrono>
#include <functional>

#include "bsp/master/collector.hpp"
#include "bsp/master/failure.hpp"
#include "bsp/master/peer_processes.hpp"
#include "bsp/master/watchdog.hpp"
#include "bsp/shipping/file_server.hpp"

namespace bsp::master {

/// One run of a job's peers, from their start to their end. It has its own sockets, token and keys, so that a peer
/// of an earlier attempt can reach nothing.
class Attempt {
 public:
  /// `command` is the app, then its arguments. `directory` is the job's private folder.
  Attempt(JobState& job, Recovery& recovery, Terminal& terminal, const std::vector<std::string>& command,
          const std::filesystem::path& directory);

  /// Returns once all peers have ended well and all that they sent is in the job. Otherwise it throws, naming the
  /// cause and not its victims. Either way no peer outlives the call.
  /// `on_delivery`, if set, is called once all that the peers sent is in the job, while they are still exiting.
  void run(std::function<void()> on_delivery);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string endpoint(const std::string& name) const;
  /// Waits for anything to happen and deals with it. Returns true once the job is over.
  bool step();
  void handle(const transport::ControlMessage& message);
  void welcome(const transport::ControlMessage& message);
  /// Sends every peer the job, once all have joined.
  void hand_out_job();
  void blame(const wire::Failure& failure);
  void note_lost_link(const std::string& text, std::optional<JobError::Culprit> culprit);
  /// Returns true if every peer has ended.
  bool reap();
  [[nodiscard]] std::string moment(int peer, os::Exit exit) const;
  void watch_collector();
  void tell_what_was_shipped();
  void show_status(bool is_final) const;
  void watch_time(config::Seconds elapsed);

  JobState& job_;
  Recovery& recovery_;
  Terminal& terminal_;
  config::Settings settings_;
  int count_;
  launch::Invitation invitation_;
  transport::Network network_;
  transport::ControlSocket control_;
  transport::Mesh mesh_;
  std::unique_ptr<PeerProcesses> processes_;
  Watchdog watchdog_;
  /// Empty for a peer that has not joined.
  std::vector<std::string> routes_;
  /// Where each peer listens, and then the master.
  std::vector<wire::Address> addresses_;
  int joined_ = 0;
  bool dismissed_ = false;
  std::optional<std::pair<JobError, Clock::time_point>> lost_link_;
  Clock::time_point last_step_ = Clock::now();
  std::optional<shipping::FileServer> files_;
  std::optional<Collector> collector_;
};

}  // namespace bsp::master
