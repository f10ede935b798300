// What passes between the program that calls bsp::start and the master that it starts.
//
// The master inherits a socket and a file in memory. Nothing is sent on the socket: each side only watches for the
// other to close it. The file starts with a CallerBoard. The encoded Loans follow it at first, and the encoded Outcome
// later takes their place. Neither side ever waits for the other to read, so the caller needs no thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <bsp/start.hpp>

namespace bsp::wire {

/// Only the master writes it, except for `version` and `loan_bytes`.
struct CallerBoard {
  /// The app may be linked with another release of bsp than its caller.
  static constexpr std::uint32_t current_version = 2;

  std::uint32_t version = current_version;
  std::uint64_t loan_bytes = 0;
  std::atomic<JobProgress::Stage> stage = JobProgress::Stage::preparing;
  std::atomic<int> attempt = 0;
  /// It is negative before the rounds() loop.
  std::atomic<int> round = -1;
  std::atomic<std::int64_t> superstep = 0;
  /// It is negative until a peer calls progress().
  std::atomic<double> fraction = -1;
  /// It is zero until the whole Outcome has been written.
  std::atomic<std::uint64_t> outcome_bytes = 0;
};

static_assert(std::atomic<double>::is_always_lock_free, "a lock would not reach across processes");

/// What JobRequest lends, with the numbers that the descriptors have in the master.
struct Loans {
  std::map<std::string, LentMatrix> matrices;
  std::map<std::string, int> outputs;

  auto fields() { return std::tie(matrices, outputs); }
};

struct Outcome {
  struct Report {
    int from = 0;
    detail::Bytes body;
    std::vector<detail::Bytes> attachments;

    auto fields() { return std::tie(from, body, attachments); }
  };

  /// It is false for what the master hands over while the job still runs, which holds only the outputs so far.
  bool is_final = true;
  int status = 0;
  std::string message;
  std::optional<int> peer;
  std::optional<std::int64_t> superstep;
  std::string details;
  Counters counters;
  Figures figures;
  /// Absolute paths, by the outputs' names.
  std::map<std::string, std::string> outputs;
  std::vector<Report> reports;

  auto fields() {
    return std::tie(is_final, status, message, peer, superstep, details, counters, figures, outputs, reports);
  }
};

}  // namespace bsp::wire
