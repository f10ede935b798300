#pragma once

#include <optional>

#include "bsp/checkpoint/store.hpp"
#include "bsp/master/job_state.hpp"

namespace bsp::master {

/// Decides where each attempt starts, and keeps what the peers have handed over in step with that. With
/// --checkpoint-dir it also keeps a journal of it, from which another master can carry on.
class Recovery {
 public:
  /// Checkpoints go to `temporary` if the user asks for them and names no folder. With --resume it loads the earlier
  /// work into `job`. Throws InputError if that is another job's.
  Recovery(JobState& job, const std::filesystem::path& temporary);

  /// Returns the job to its last whole checkpoint, and says so in its spec. The result tells the user where that is.
  std::string roll_back();

  /// The spec is complete, and goes to the peers next.
  void start_attempt();

  /// Takes a packet for an output or a report.
  void accept(checkpoint::Label label, const detail::Packet& packet);

  /// Every peer has its part on disk.
  void commit(int round, std::vector<checkpoint::Seal> parts);

  /// `finish` has failed, perhaps for a wrong result, which a resumed job would inherit.
  void warn_of_kept_result() const;

  /// The outputs are published, so the checkpoints have served.
  void discard();

 private:
  void resume();
  void apply(checkpoint::Label label, const detail::Packet& packet);

  JobState* job_;
  std::optional<checkpoint::Store> store_;
  std::map<std::string, std::string> facts_;
  std::optional<checkpoint::EntryWriter> journal_;
  bool has_results_ = false;
  bool identified_ = false;
};

}  // namespace bsp::master
