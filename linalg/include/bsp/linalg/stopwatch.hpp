#pragma once

#include <chrono>
#include <utility>

namespace bsp::linalg {

/// Times the phases of an algorithm, one after another.
class Stopwatch {
 public:
  /// Returns the seconds since the last lap, or since the start.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::linalg
