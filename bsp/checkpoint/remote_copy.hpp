#pragma once

#include <map>

#include "io/store/store.hpp"

namespace bsp::checkpoint {

/// Keeps the contents of a local folder of checkpoints in an object store, from which a job on any host can resume.
///
/// Objects cannot grow, so the journal is stored in segments. A store has no locks either, so each job leaves its mark,
/// and one that finds another's stops writing. Every call throws what the store throws.
class RemoteCopy {
 public:
  RemoteCopy(const std::filesystem::path& url, std::filesystem::path folder);

  /// Returns true if the store has a checkpoint or a journal.
  [[nodiscard]] bool holds_work() const;
  /// Fills the folder from the store.
  void restore();
  /// Says that the restored journal is whole only up to `bytes`, and will go on from there. The next save() replaces
  /// the segment in which that lies, so that the store never lacks what came before.
  void cut_journal(std::uint64_t bytes);
  /// Makes the store match the folder, whose journal has `journal_bytes` of whole packets. A manifest is uploaded after
  /// all that it relies on. Throws InputError if another job has taken the place over.
  void save(std::uint64_t journal_bytes);
  /// Returns how much of the journal the store has.
  [[nodiscard]] std::uint64_t journal_bytes() const { return journal_bytes_; }
  /// Removes all from the store.
  void clear();

 private:
  void require_ownership();
  void save_journal(std::uint64_t bytes);
  void upload(const std::string& name);
  void remove(const std::string& name);

  std::shared_ptr<io::WritableStore> store_;
  std::filesystem::path url_;
  std::filesystem::path folder_;
  std::map<std::string, io::Object> stored_;
  /// The checksums of the small files, which may be written again under the same name.
  std::map<std::string, std::uint64_t> checksums_;
  std::uint64_t journal_bytes_ = 0;
  /// The version of the object with this job's mark. It is empty until the first save().
  std::string mark_;
};

}  // namespace bsp::checkpoint
