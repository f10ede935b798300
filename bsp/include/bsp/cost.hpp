/// \file
/// What each collective sends, for a planner that compares ways of doing a job. Reports use the same formulas.
#pragma once

#include <cstdint>

namespace bsp {

/// The calls in which several peers take part.
enum class Collective : std::uint32_t {  // NOLINT(performance-enum-size): keeps a call's signature free of padding
  barrier,                               ///< Collectives::barrier().
  broadcast,                             ///< Collectives::broadcast().
  gather,                                ///< Collectives::gather().
  all_gather,                            ///< Collectives::all_gather().
  scatter,                               ///< Collectives::scatter().
  all_to_all,                            ///< Collectives::all_to_all().
  reduce,                                ///< Collectives::reduce().
  all_reduce,                            ///< Collectives::all_reduce().
  reduce_scatter,                        ///< Collectives::reduce_scatter().
  scan,                                  ///< Collectives::scan().
  exclusive_scan,                        ///< Collectives::exclusive_scan().
  split,                                 ///< Group::split().
  partition,                             ///< Peer::partition(), without its records.
  sync,                                  ///< Peer::sync(), without its messages.
  checkpoint,                            ///< The agreement on a checkpoint at the top of a round.
  finish,                                ///< The barrier at the end of the job.
};

/// One call of a collective, among members that are spread evenly over their hosts with neighbours together.
struct CollectiveCall {
  /// Which collective it is.
  Collective kind = Collective::barrier;
  /// The number of members.
  int members = 1;
  /// The number of hosts that they run on.
  int hosts = 1;
  /// The size of one member's value. For scatter() and all_to_all() it is what one member sends to one other.
  std::uint64_t bytes = 0;
  /// True if the call folds a number or a small plain struct, or plain entries one by one as Sum does on a vector.
  bool is_plain = false;
};

/// The traffic of a call. A figure for a member is what it sends or what it receives, whichever is more.
struct Cost {
  /// The bytes of the busiest member. Those that pass through shared memory count too.
  double bytes = 0;
  /// The frames of the busiest member. A frame holds up to 256 KiB, or a handle to any amount of shared memory.
  double frames = 0;
  /// The bytes that cross the network card of the busiest host, in its busier direction.
  double host_bytes = 0;
};

/// Returns the modelled traffic of `call`. Throws MisuseError unless there are members, and from one to as many hosts.
[[nodiscard]] Cost cost_of(const CollectiveCall& call);

}  // namespace bsp
