#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/peer/assignment.hpp"
#include "bsp/peer/recorder.hpp"

namespace bsp::peer {

/// What a peer counts and times: the app's counters, the runtime's own, and the profile behind a report.
class Metrics {
 public:
  explicit Metrics(const Assignment& assignment);

  /// Returns one of the app's counters, which lasts as long as this object. Throws MisuseError for a built-in name.
  std::int64_t& counter(std::string_view name);
  [[nodiscard]] checkpoint::Tallies& tallies() { return tallies_; }

  /// Returns true if --report or --trace asks for a profile of every superstep.
  [[nodiscard]] bool is_recording() const { return recorder_.has_value(); }
  /// Without a profile, this clock ticks only every few milliseconds. That costs far less, and evens out in a sum.
  [[nodiscard]] std::chrono::nanoseconds now() const;
  void add_time_communicating(std::chrono::nanoseconds time) { time_communicating_ += time; }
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
  std::optional<Recorder> recorder_;
};

}  // namespace bsp::peer
