// What a peer tells the master several times a second.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <bsp/codec.hpp>

namespace bsp::wire {

/// The frames that a peer has sent to another process, and has received from it. The counts wrap around.
struct FrameCounts {
  int other = 0;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
};

/// A peer has waited a while for a frame from one other peer, and can do nothing until that comes.
struct Stall {
  int awaited = 0;
  /// What had come from that peer when the stall was shown.
  std::uint32_t frames_received = 0;
  /// Such as "waits in all_reduce() of row[2]".
  std::string activity;
  /// The call is one of all peers, and not of a smaller group.
  bool is_in_world = true;

  auto fields() { return std::tie(awaited, frames_received, activity, is_in_world); }
};

struct LinkNews {
  /// The links whose counts differ from those in the last heartbeat.
  std::vector<FrameCounts> changes{};
  std::optional<Stall> stall;
  /// It grows while the peer is ready for frames and none comes.
  std::uint64_t empty_waits = 0;
  /// The process that must give credit or commit a checkpoint, with the master after the peers, or -1.
  int blocker = -1;

  auto fields() { return std::tie(changes, stall, empty_waits, blocker); }
};

struct Heartbeat {
  std::int64_t superstep = 0;
  /// The barriers and collectives that the peer has entered with all peers, and those with any group.
  std::uint64_t world_calls = 0;
  std::uint64_t calls = 0;
  std::uint64_t work_done = 0;
  std::uint64_t work_total = 0;
  /// Of its `rounds` loop, or -1 before that.
  int round = -1;
  /// It is inside a call that waits for another process.
  bool waiting = false;
  LinkNews links;

  auto fields() { return std::tie(superstep, world_calls, calls, work_done, work_total, round, waiting, links); }
};

}  // namespace bsp::wire
