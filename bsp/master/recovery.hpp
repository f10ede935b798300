#pragma once

#include <optional>

#include "bsp/checkpoint/remote_copy.hpp"
#include "bsp/checkpoint/store.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/master/job_state.hpp"
#include "io/leftover.hpp"

namespace bsp::master {

/// Decides where each attempt starts, and keeps what the peers have handed over in step with that. With
/// --checkpoint-dir it also keeps a journal of it, from which another master can carry on.
class Recovery {
 public:
  /// Checkpoints go to `temporary` if the user asks for them and names no folder. With --resume it loads the earlier
  /// work into `job`. Throws InputError if that is another job's.
  Recovery(JobState& job, const std::filesystem::path& temporary);
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;
  /// If the checkpoints lie in a store, it saves the rest of the journal there.
  ~Recovery();

  /// Where the peers of the next or current attempt find and write their checkpoints.
  [[nodiscard]] const wire::Checkpoints& checkpoints() const { return checkpoints_; }

  /// Returns the job to its last whole checkpoint. The result tells the user where that is.
  std::string roll_back();

  /// Must be called once the plan's resources are fixed, and before the peers get the job.
  void start_attempt();

  /// Takes a packet for an output or a report.
  void accept(checkpoint::Label label, const detail::Packet& packet);

  /// Commits a checkpoint, once every peer has its part on disk.
  void commit(int round, std::vector<checkpoint::Seal> parts);

  /// Is called when finish() has failed. The result may be wrong, and a resumed job would inherit it.
  void warn_of_kept_result() const;

  /// Removes the checkpoints and the journal.
  void discard();

 private:
  void resume();
  void save_to_store();
  void apply(checkpoint::Label label, const detail::Packet& packet);

  JobPlan& plan_;
  OutputSet& outputs_;
  JobResults& results_;
  wire::Checkpoints checkpoints_;
  /// What messages call the checkpoints.
  std::filesystem::path name_;
  /// Checkpoints in an object store are written to a local folder first.
  std::optional<launch::JobDirectory> local_copy_;
  std::optional<checkpoint::Store> store_;
  std::optional<checkpoint::RemoteCopy> remote_;
  std::optional<io::Leftover> landmark_;
  std::map<std::string, std::string> facts_;
  std::optional<checkpoint::EntryWriter> journal_;
  bool has_results_ = false;
  bool identified_ = false;
};

}  // namespace bsp::master
