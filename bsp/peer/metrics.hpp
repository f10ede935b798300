#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/peer/assignment.hpp"
#include "bsp/peer/call_recorder.hpp"
#include "bsp/peer/recorder.hpp"

namespace bsp::peer {

/// What a peer counts and times: the app's counters, the runtime's own, and the profile behind a report.
class Metrics {
 public:
  /// A stretch of time on the clock of now().
  struct Period {
    std::chrono::nanoseconds start;
    std::chrono::nanoseconds length;
  };

  explicit Metrics(const Assignment& assignment);

  /// Returns one of the app's counters, which lasts as long as this object. Throws MisuseError for a built-in name.
  std::int64_t& counter(std::string_view name);
  [[nodiscard]] checkpoint::Tallies& tallies() { return tallies_; }

  /// Returns true if --report or --trace asks for a profile of every superstep.
  [[nodiscard]] bool is_recording() const { return recorder_.has_value(); }
  /// Without a profile, this clock ticks only every few milliseconds. That costs far less, and evens out in a sum.
  [[nodiscard]] std::chrono::nanoseconds now() const;
  void add_time_communicating(std::chrono::nanoseconds time) { time_communicating_ += time; }
  /// Counts a barrier or a collective in which this peer sent and received `bytes` in all.
  void count_call(std::chrono::nanoseconds time, std::uint64_t bytes) {
    constexpr std::uint64_t most_bytes_of_a_barrier = 256 << 10;
    if (bytes > most_bytes_of_a_barrier) return;
    ++barriers_;
    time_in_barriers_ += time;
  }
  [[nodiscard]] wire::BarrierTime barrier_time() const {
    return {barriers_, config::Seconds(time_in_barriers_).count()};
  }
  /// Adds the collective that `team` has just made to the profile, if there is one. See CallRecorder::add().
  void record_call(const collective::Team& team, ValueSize size, Period period, const wire::Traffic& before,
                   const wire::Traffic& after);
  /// Adds a superstep to the profile, if there is one. It fills in `totals.inside` itself.
  void end_superstep(Recorder::Totals totals);
  /// Returns the profile, which is empty if none was recorded.
  wire::Profile take_profile();

  void save_to(checkpoint::Progress& progress) const;
  void restore_from(const checkpoint::Progress& progress);

  /// Returns the app's counters together with the built-in ones.
  [[nodiscard]] Counters all_counters() const;

 private:
  Counters counters_;
  checkpoint::Tallies tallies_;
  std::chrono::nanoseconds time_communicating_{};
  std::uint64_t barriers_ = 0;
  std::chrono::nanoseconds time_in_barriers_{};
  std::optional<Recorder> recorder_;
  CallRecorder call_recorder_;
};

}  // namespace bsp::peer
