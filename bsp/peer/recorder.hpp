#pragma once

#include <chrono>

#include "bsp/wire/profile.hpp"

namespace bsp::peer {

/// Turns a peer's running totals into a profile, in bounded memory.
class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  struct Totals {
    /// In the runtime's calls, and the part of that spent waiting.
    Clock::duration inside{};
    Clock::duration waiting{};
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t meetings = 0;
  };

  explicit Recorder(int peers);

  /// Returns the moment from which the profile counts its times.
  [[nodiscard]] Clock::time_point started() const { return started_; }
  /// Forgets the steps so far, as when a checkpoint is restored.
  void restart_at(std::int64_t superstep);
  void end_superstep(const Totals& totals);

  wire::Profile profile;

 private:
  std::size_t most_steps_;
  std::int64_t supersteps_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point step_started_ = started_;
  Totals before_;
};

}  // namespace bsp::peer
