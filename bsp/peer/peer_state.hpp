#pragma once

#include <chrono>
#include <exception>
#include <map>
#include <optional>
#include <vector>

#include "bsp/config/settings.hpp"
#include "bsp/peer/exchange.hpp"
#include "bsp/peer/input_split.hpp"
#include "bsp/peer/loop.hpp"
#include "bsp/peer/master_link.hpp"
#include "bsp/peer/outbox.hpp"
#include "bsp/peer/recorder.hpp"
#include "bsp/peer/run_builder.hpp"
#include "bsp/wire/mailbox.hpp"
#include "io/rows/blocks.hpp"

namespace bsp::detail {

/// What stands behind a bsp::Peer.
struct PeerState {
  PeerState(const launch::Invitation& invitation, wire::JobSpec job, transport::Mesh& links, peer::Status& shown);

  /// Runs a step that talks to other processes. Once one has failed, every later one throws the same error, so that
  /// an app that swallows it cannot carry on with messages missing.
  template <class Step>
  void communicate(Step step) {
    if (broken) std::rethrow_exception(broken);
    status.waiting.store(true, std::memory_order_relaxed);
    const auto start = now();
    try {
      step();
    } catch (...) {
      broken = std::current_exception();
      throw;
    }
    time_communicating += now() - start;
    status.waiting.store(false, std::memory_order_relaxed);
  }

  std::span<transport::Delivery> meet(peer::Purpose purpose);
  void send_to_master(wire::Kind kind, std::size_t output, const Packet& packet);
  void send_run(std::size_t output);
  io::rows::BlockWriter& part(std::size_t output);
  peer::InputSplit& split(std::size_t input);
  /// Before the loop of a restarted job, what the peer writes is with the master already.
  [[nodiscard]] bool is_repeating() const { return spec.checkpoints.round != 0 && !loop.entered; }
  /// Unless it is recording, this clock only ticks every few milliseconds. That costs far less, and evens out in a sum.
  [[nodiscard]] std::chrono::nanoseconds now() const;
  void record_superstep();
  wire::Profile take_profile();
  /// For tests of recovery.
  void die_if_planned(bool now) const;
  /// Meets the other peers for the last time, and hands the master all that it still lacks.
  void finish();

  int index;
  int count;
  bool is_first_attempt;
  wire::JobSpec spec;
  Config config;
  config::Settings settings;
  std::vector<int> local_peers;
  transport::Mesh& mesh;
  peer::Status& status;

  checkpoint::Tallies tallies;
  peer::Loop loop;
  peer::Exchange exchange;
  std::shared_ptr<Workspace> workspace;
  peer::Outbox outbox;
  wire::Mailbox inbox;
  std::exception_ptr broken;

  input::Opener opener;
  /// Each is as long as the list in `spec`, and filled at first use.
  std::vector<std::optional<peer::InputSplit>> splits;
  std::vector<std::optional<io::Matrix>> matrices;
  std::vector<peer::RunBuilder> runs;
  std::vector<std::unique_ptr<io::rows::BlockWriter>> parts;

  Counters counters;

  std::chrono::steady_clock::duration time_communicating{};
  std::uint64_t bytes_to_master = 0;
  /// With --report or --trace.
  std::optional<peer::Recorder> recorder;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  io::Descriptor debug_log;
};

}  // namespace bsp::detail
