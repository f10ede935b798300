#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "bsp/os/process.hpp"
#include "bsp/wire/caller_protocol.hpp"
#include "io/mapping.hpp"

namespace bsp::client {

/// A job's master, as a child of the program that called bsp::start. Threads may share it.
class MasterProcess {
 public:
  using Clock = std::chrono::steady_clock;

  /// Throws InputError if the command cannot be run.
  MasterProcess(os::Command command, Printing printing, wire::Loans loans);
  MasterProcess(const MasterProcess&) = delete;
  MasterProcess& operator=(const MasterProcess&) = delete;
  /// Cancels the job and waits for its end.
  ~MasterProcess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const wire::CallerBoard& board() const { return *board_; }

  /// Sends SIGTERM, on which a master stops its peers and cleans up. If it does not, wait_until() kills it later.
  void cancel();
  [[nodiscard]] bool was_cancelled() const;

  /// Returns how the master ended, or nothing if it is still running at `deadline`.
  std::optional<os::Exit> wait_until(Clock::time_point deadline);

  /// Returns what the master has handed over. There is nothing if it was killed, or if it is not a bsp app.
  [[nodiscard]] std::optional<wire::Outcome> outcome() const;
  [[nodiscard]] std::string out(std::size_t from) const;
  [[nodiscard]] std::string err(std::size_t from) const;

 private:
  std::optional<os::Exit> poll();

  io::File shared_;
  io::Mapping mapping_;
  wire::CallerBoard* board_;
  std::optional<io::File> out_;
  std::optional<io::File> err_;
  io::Descriptor socket_;
  pid_t caller_;
  pid_t pid_ = 0;

  /// Guards the two members below.
  mutable std::mutex mutex_;
  std::optional<os::Process> process_;
  std::optional<Clock::time_point> cancelled_at_;
};

}  // namespace bsp::client
