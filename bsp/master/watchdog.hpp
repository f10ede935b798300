#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bsp/config/settings.hpp"
#include "bsp/master/link_watch.hpp"
#include "bsp/master/peer_processes.hpp"
#include "bsp/registry/job_record.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// Judges from heartbeats whether a job is stuck, and on whom. It has no clock of its own: the caller says how much
/// time has passed, and leaves out any in which the whole job was stopped.
class Watchdog {
 public:
  Watchdog(config::Settings settings, int peers, const PeerProcesses& processes)
      : settings_(std::move(settings)), processes_(&processes), peers_(peers), links_(peers) {}

  void joined(int peer, const std::string& host);
  void heard(int peer, const wire::Heartbeat& heartbeat);
  /// The peer has ended, so its silence means nothing.
  void release(int peer) { peers_[peer].released = true; }

  /// Throws JobError at a timeout, or if peers wait for one another. Returns a notice when one is due.
  std::optional<std::string> advance(config::Seconds elapsed);

  /// How much of the work that the peers announced is done, if they announced any.
  [[nodiscard]] std::optional<double> progress() const;

  [[nodiscard]] std::vector<registry::PeerStatus> peers() const;

 private:
  struct PeerRecord {
    std::string host;
    bool joined = false;
    bool released = false;
    /// When it last sent a heartbeat, or before it joins, was last seen not to be stopped.
    config::Seconds last_heard{};
    wire::Heartbeat heartbeat;
  };

  void check_start() const;
  void check_heartbeats();
  void check_links() const;
  std::optional<std::string> check_stragglers();

  config::Settings settings_;
  const PeerProcesses* processes_;
  std::vector<PeerRecord> peers_;
  LinkWatch links_;
  config::Seconds now_{};
  /// The links are checked only a few times a second, since a large job brings thousands of heartbeats in that time.
  config::Seconds next_link_check_{};
  /// When the last peer joined, or any peer last entered a barrier or a collective.
  config::Seconds last_change_{};
  int notices_ = 0;
};

}  // namespace bsp::master
