#pragma once

#include <optional>

#include "bsp/wire/caller_protocol.hpp"
#include "io/mapping.hpp"

namespace bsp::master {

/// The master's end of its link to the program that called bsp::start.
class CallerLink {
 public:
  /// Returns null if bsp::start did not start this process. From the first call on, the process gets SIGTERM when its
  /// caller dies. Throws InputError if the caller runs a release of bsp that this one cannot talk to.
  static CallerLink* of_this_process();

  explicit CallerLink(io::File file);

  [[nodiscard]] const wire::Loans& loans() const { return loans_; }

  void show_peers(int attempt, std::int64_t superstep, std::optional<int> round, std::optional<double> fraction);
  void show_finishing() { board().stage = JobProgress::Stage::finishing; }
  void hand_over(const wire::Outcome& outcome);

 private:
  wire::CallerBoard& board() { return *reinterpret_cast<wire::CallerBoard*>(mapping_.writable().data()); }

  io::File file_;
  io::Mapping mapping_;
  wire::Loans loans_;
};

}  // namespace bsp::master
