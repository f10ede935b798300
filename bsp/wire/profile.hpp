// Where one peer's time went, for --report and --trace.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/cost.hpp>

namespace bsp::wire {

/// One superstep, or several in a row. Times are in seconds.
struct Step {
  /// Since the peer got its job.
  double start = 0;
  double computing = 0;
  /// Inside the runtime's calls, and busy.
  double communicating = 0;
  /// Inside them, with nothing to do until another process acts.
  double waiting = 0;
  /// To and from other peers.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  /// Barriers and collectives.
  std::uint64_t meetings = 0;
};

/// Returns the name of the function in which an app makes this call.
inline const char* name_of(Collective call) {
  constexpr std::array names{"barrier",   "broadcast",  "gather",         "all_gather", "scatter",        "all_to_all",
                             "reduce",    "all_reduce", "reduce_scatter", "scan",       "exclusive_scan", "split",
                             "partition", "sync",       "rounds",         "finish"};
  static_assert(names.size() == static_cast<std::size_t>(Collective::finish) + 1);
  return names.at(static_cast<std::size_t>(call));
}

/// The barriers and collectives that moved little data, so that their time was mostly latency.
struct BarrierTime {
  std::uint64_t count = 0;
  double seconds = 0;
};

/// What a peer has really sent and received. A handle to shared memory counts as the bytes that it names.
struct Traffic {
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t bytes_to_other_hosts = 0;
  std::uint64_t bytes_from_other_hosts = 0;
  std::uint64_t frames_to_other_hosts = 0;
};

/// One member's account of all its calls of one collective in one group.
struct CallUse {
  std::uint64_t calls = 0;
  double seconds = 0;
  Traffic traffic;
  Cost modelled;
};

struct GroupUse {
  /// All members have the same, and no other group has it.
  std::uint64_t id = 0;
  std::string name;
  int member = 0;
  std::map<Collective, CallUse> calls{};

  auto fields() { return std::tie(id, name, member, calls); }
};

/// One call, for the trace. Times are in seconds, on the clock of the steps.
struct CallSpan {
  /// The position in Profile::groups.
  std::uint32_t group = 0;
  Collective call = Collective::barrier;
  double start = 0;
  double seconds = 0;
};

struct Profile {
  std::int64_t first_superstep = 0;
  /// The supersteps in each step. It doubles whenever the steps would grow too many.
  std::int64_t stride = 1;
  std::vector<Step> steps;
  /// The bytes sent to each other process, with the master after the peers.
  std::map<int, std::uint64_t> traffic;
  /// The BSP parameters in seconds, for a byte and for a barrier. Zero unless they were measured.
  double g = 0;
  double l = 0;
  /// Both lists stop growing at some length, so that a long job makes a bounded report.
  std::vector<GroupUse> groups{};
  std::vector<CallSpan> spans{};

  auto fields() { return std::tie(first_superstep, stride, steps, traffic, g, l, groups, spans); }
};

}  // namespace bsp::wire
