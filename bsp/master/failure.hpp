#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace bsp::master {

/// Why a job ended without a result.
class JobFailure : public std::runtime_error {
 public:
  struct Culprit {
    int peer;
    std::int64_t superstep;
  };

  explicit JobFailure(const std::string& text, std::optional<Culprit> blamed = std::nullopt, int exit_status = 1)
      : std::runtime_error(text), culprit(blamed), status(exit_status) {}

  /// A crash, a freeze or a lost link, which another attempt may not meet.
  static JobFailure accident(const std::string& text, std::optional<Culprit> blamed = std::nullopt) {
    JobFailure failure(text, blamed);
    failure.is_accident = true;
    return failure;
  }

  std::optional<Culprit> culprit;
  int status;
  bool is_accident = false;
};

}  // namespace bsp::master
