#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace bsp::master {

/// Why a job ended without a result.
class JobError : public std::runtime_error {
 public:
  struct Culprit {
    int peer;
    std::int64_t superstep;
    /// See Peer::explain_failure().
    std::string details{};
  };

  explicit JobError(const std::string& text, std::optional<Culprit> blamed = std::nullopt, int exit_status = 1)
      : std::runtime_error(text), culprit(std::move(blamed)), status(exit_status) {}

  /// Makes the error for a crash, a freeze or a lost link, after which another attempt may succeed.
  static JobError retryable(const std::string& text, std::optional<Culprit> blamed = std::nullopt) {
    JobError failure(text, std::move(blamed));
    failure.is_retryable = true;
    return failure;
  }

  std::optional<Culprit> culprit;
  int status;
  bool is_retryable = false;
};

}  // namespace bsp::master
