#pragma once

#include <cstdint>

namespace bsp {

/// How one process divides its budget of memory. Whatever exceeds its share waits, or goes to a scratch file.
///
/// The first six shares add up to a peer's budget. The master has no channels and no algorithm, so it spends its budget
/// on `in_flight`, `decoded_inputs` and `finished_runs`.
struct MemoryPlan {
  explicit MemoryPlan(std::uint64_t budget)
      : inbox(budget / 4),
        workspace(budget / 4),
        in_flight(budget / 8),
        outbox(budget / 16),
        open_runs(budget / 16),
        working(budget - inbox - workspace - in_flight - outbox - open_runs),
        decoded_inputs(budget / 2),
        finished_runs(budget / 4),
        shared_arrays(budget / 2) {}

  /// Messages that have been received.
  std::uint64_t inbox;
  /// The tables of keyed channels, and the sorts behind Peer::stream().
  std::uint64_t workspace;
  /// Bytes that have been sent to this process and not yet read, from all senders together.
  std::uint64_t in_flight;
  /// Messages, or the records of Peer::partition(), that wait to be sent.
  std::uint64_t outbox;
  /// Records that a peer has written to its sorted outputs and not yet sent to the master.
  std::uint64_t open_runs;
  /// What the runtime never takes, and Peer::working_memory() offers to the app.
  std::uint64_t working;

  /// Matrices that had to be decoded or copied, and that stay in memory.
  std::uint64_t decoded_inputs;
  /// The sorted runs that the master holds.
  std::uint64_t finished_runs;
  /// The most that large arrays may take in shared memory. These are an app's own data, so this share overlaps the
  /// rest.
  std::uint64_t shared_arrays;
};

}  // namespace bsp
