#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "io/file.hpp"
#include "io/leftover.hpp"
#include "io/store/store.hpp"

namespace bsp::io {

/// A directory that replaces an earlier one as a whole, or not at all.
///
/// On a file system it is filled under a hidden name, and then renamed. A store cannot rename, so there the new files
/// go beside the old ones under other names, and one last file, the marker, tells readers which of them count.
class AtomicFolder {
 public:
  /// Says whether a file, named from the top of the directory, is of the kind that this output would write.
  using IsOurs = std::function<bool(const std::string& name)>;

  /// Throws InputError if `path` cannot be written, or holds a file that is not ours. `kind` is for that message.
  AtomicFolder(const std::filesystem::path& path, std::string kind, IsOurs is_ours);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  /// Removes all that has not been published.
  ~AtomicFolder();

  [[nodiscard]] bool is_remote() const { return store_ != nullptr; }
  /// Returns where the files lie until they are published.
  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }
  /// For a folder on a file system: a hidden one beside the draft, for files that may or may not become a part of it.
  [[nodiscard]] const std::filesystem::path& workplace() const { return hidden_; }
  /// For a folder in a store: returns the contents of a file of the earlier directory, if there is such a file.
  [[nodiscard]] std::optional<std::string> read_earlier(const std::string& name) const;

  /// Adds a file. In a store its name must not be one that the earlier marker leads to. Threads may call it at once.
  void put(const std::string& name, std::span<const std::byte> bytes);
  /// Adds a file that another process has written to the draft.
  void adopt(const std::string& name);

  /// Does all that can fail before publish().
  void sync();
  /// Adds the marker, puts the directory in place, and removes the earlier one.
  void publish(const std::string& marker, std::string_view text);

 private:
  [[nodiscard]] std::vector<Object> list() const { return store_->list(draft_ / ""); }
  [[nodiscard]] std::string name_in_folder(const Object& object) const;
  void require_replaceable() const;
  void remove_all_but(const std::set<std::string>& kept) const;
  void rename_into_place();

  std::filesystem::path name_;
  std::string kind_;
  IsOurs is_ours_;
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  std::filesystem::path draft_;
  Descriptor held_;
  std::optional<Leftover> leftover_;

  std::shared_ptr<WritableStore> store_;
  std::set<std::string> earlier_;
  std::mutex mutex_;
  std::set<std::string> added_;
  /// From then on the new files may be the ones that count, so they must stay.
  bool has_sent_marker_ = false;
};

}  // namespace bsp::io
