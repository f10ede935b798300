#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "bsp/wire/heartbeat.hpp"

namespace bsp::transport {

/// Where the thread that communicates shows the state of its links, for the thread that sends heartbeats.
class LinkBoard {
 public:
  explicit LinkBoard(std::size_t processes) : counts_(processes), reported_(processes) {}

  // For the thread that communicates.

  void show_sent(int to, std::uint32_t frames) { counts_[to].sent.store(frames, std::memory_order_relaxed); }
  void show_received(int from, std::uint32_t frames) {
    counts_[from].received.store(frames, std::memory_order_relaxed);
  }
  /// Counts a wait for frames in which not even a part of one came.
  void count_empty_wait() { empty_waits_.fetch_add(1, std::memory_order_relaxed); }
  /// Shows the process that must give credit or commit a checkpoint before this one can go on, or -1.
  void show_blocker(int process) { blocker_.store(process, std::memory_order_relaxed); }

  /// Shows that nothing but credit will be sent until a frame comes from `awaited`. Call end_stall() before that.
  void show_stall(int awaited, std::string activity, bool is_in_world) {
    const std::scoped_lock lock(mutex_);
    stall_ = {awaited, counts_[awaited].received, std::move(activity), is_in_world};
  }
  void end_stall() {
    const std::scoped_lock lock(mutex_);
    stall_.reset();
  }

  // For the thread that sends heartbeats.

  /// Returns the present state, with only those counts that have changed since the last call. The lock ensures that
  /// the counts beside a stall are from the time of that stall.
  wire::LinkNews take_news() {
    const std::scoped_lock lock(mutex_);
    wire::LinkNews news{.stall = stall_, .empty_waits = empty_waits_, .blocker = blocker_};
    for (int other = 0; other < std::ssize(counts_); ++other) {
      const wire::FrameCounts now{other, counts_[other].sent, counts_[other].received};
      if (now.sent != reported_[other].sent || now.received != reported_[other].received)
        news.changes.push_back(reported_[other] = now);
    }
    return news;
  }

 private:
  struct Counts {
    std::atomic<std::uint32_t> sent = 0;
    std::atomic<std::uint32_t> received = 0;
  };

  std::vector<Counts> counts_;
  std::atomic<std::uint64_t> empty_waits_ = 0;
  std::atomic<int> blocker_ = -1;
  std::mutex mutex_;
  std::optional<wire::Stall> stall_;
  std::vector<wire::FrameCounts> reported_;
};

}  // namespace bsp::transport
