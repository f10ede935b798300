#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "io/file.hpp"
#include "io/leftover.hpp"
#include "io/store/store.hpp"

namespace bsp::io {

/// What an AtomicFolder writes.
struct FolderKind {
  /// For messages, such as "a single array".
  const char* description;
  /// The name of the file that tells readers what the others hold.
  const char* marker;
  /// Says whether one of `all` the files of a directory, named from its top, is of this kind and so may be replaced.
  bool (*is_ours)(const std::string& name, const std::set<std::string>& all);
};

/// A directory that replaces an earlier one as a whole, or not at all.
///
/// On a file system it is filled under a hidden name, and then renamed. A store cannot rename, so there the new files
/// go beside the old ones under other names, and one last file, the marker, tells readers which of them count.
class AtomicFolder {
 public:
  /// Throws InputError if `path` cannot be written, or holds a file that is not of that kind.
  AtomicFolder(const std::filesystem::path& path, FolderKind kind);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;
  /// Removes all that has not been published.
  ~AtomicFolder();

  [[nodiscard]] bool is_remote() const { return store_ != nullptr; }
  /// Returns where the files lie until they are published.
  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }
  /// For a folder on a file system: a hidden one beside the draft, for files that may or may not become a part of it.
  [[nodiscard]] const std::filesystem::path& workplace() const { return hidden_; }
  /// For a folder in a store: returns the contents of the marker that is there now, which is the one to be replaced.
  [[nodiscard]] std::optional<std::string> read_marker();

  /// Adds a file. In a store its name must not be one that the earlier marker leads to. Threads may call it at once.
  void put(const std::string& name, std::span<const std::byte> bytes);
  /// Adds a file that another process has written to the draft.
  void adopt(const std::string& name);
  /// Says that other processes write files with `tag` in their names for this folder, so that a failure removes them.
  void answer_for_names_with(std::string tag) { tag_ = std::move(tag); }

  /// Does all that can fail before publish(). In a store it throws InputError if another job has published meanwhile.
  void sync();
  /// Adds the marker, puts the directory in place, and removes the earlier one.
  void publish(std::string_view marker);

 private:
  /// Returns the names of the files that lie at the target now.
  [[nodiscard]] std::set<std::string> list() const;
  [[nodiscard]] std::string version_of_marker() const;
  void require_replaceable() const;
  void remove_from_store(const std::set<std::string>& names) const;
  void rename_into_place();

  std::filesystem::path name_;
  FolderKind kind_;
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  std::filesystem::path draft_;
  Descriptor held_;
  std::optional<Leftover> leftover_;

  std::shared_ptr<WritableStore> store_;
  /// The version of the marker that is to be replaced, or nothing if there is none.
  std::string earlier_marker_;
  std::string tag_;
  std::mutex mutex_;
  std::set<std::string> added_;
  /// From then on the new files may be the ones that count, so they must stay.
  bool has_sent_marker_ = false;
};

}  // namespace bsp::io
