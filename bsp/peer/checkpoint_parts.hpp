#pragma once

#include <functional>

#include "bsp/peer/assignment.hpp"
#include "bsp/shipping/master_files.hpp"

namespace bsp::peer {

/// Writes and reads this peer's parts in the folder of checkpoints, through the master if this host cannot see that.
class CheckpointParts {
 public:
  /// Parts on their way lie in `job_directory`. The references must outlive this object.
  CheckpointParts(const Assignment& assignment, std::filesystem::path job_directory, shipping::MasterFiles& master)
      : assignment_(&assignment), job_directory_(std::move(job_directory)), master_(&master) {}

  /// Has `fill` write the part for `round`, and returns its seal once it is on disk in the folder.
  checkpoint::Seal write(
      int round, const std::function<void(checkpoint::EntryWriter&)>& fill) const;  // NOLINT(modernize-use-nodiscard)

  /// These two are for the part that this attempt starts from.
  [[nodiscard]] std::filesystem::path path_to_restore() const;
  [[nodiscard]] checkpoint::EntryReader read() const;

 private:
  [[nodiscard]] bool sees_folder() const;

  const Assignment* assignment_;
  std::filesystem::path job_directory_;
  shipping::MasterFiles* master_;
};

}  // namespace bsp::peer
