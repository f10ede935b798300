#pragma once

#include <string>
#include <vector>

#include "io/mapped_file.hpp"
#include "io/store/store.hpp"

namespace bsp::io {

/// What the path of an input led to when it was first looked at.
struct Listing {
  /// The file or the directory, without any `:NAME`.
  std::string path;
  std::string array{};
  bool is_directory = false;
  /// For an input in a store: the one object, or all below the prefix, in the order of their paths. Reads are pinned
  /// to these versions.
  std::vector<Object> objects{};

  auto fields() { return std::tie(path, array, is_directory, objects); }
};

/// Finds what `path` stands for. Throws InputError if it is a URL that leads nowhere.
Listing look_up(const std::filesystem::path& path);

/// The files of one input, wherever they lie. Paths are those of the listing. Threads may share it, and every call
/// throws InputError.
class FileSet {
 public:
  struct Entry {
    std::filesystem::path path;
    bool is_directory = false;
  };

  /// Without a mirror, the files are on this host. Messages call the input `name`, if that is not empty.
  explicit FileSet(Listing listing, std::shared_ptr<const Mirror> mirror = nullptr, std::filesystem::path name = {});

  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] std::filesystem::path path() const { return listing_.path; }
  /// Returns null if the files are on this host.
  [[nodiscard]] const Mirror* mirror() const { return mirror_.get(); }
  /// Returns what messages call the input, or one of its files.
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  [[nodiscard]] std::filesystem::path name_of(const std::filesystem::path& file) const;

  /// Returns true if the directory is one Zarr array or group, and not a directory of parts.
  [[nodiscard]] bool is_zarr() const;
  /// Returns false only if the file is known to be absent.
  [[nodiscard]] bool holds(const std::filesystem::path& file) const;
  /// Returns what lies directly in `directory`.
  [[nodiscard]] std::vector<Entry> entries(const std::filesystem::path& directory) const;
  /// Returns every file that a reader may look at, with its size, in the order of their paths.
  [[nodiscard]] std::vector<Object> all_files() const;

  [[nodiscard]] SharedFile open(const std::filesystem::path& file) const;

 private:
  [[nodiscard]] std::vector<Object>::const_iterator first_from(const std::string& path) const;

  Listing listing_;
  std::shared_ptr<const Mirror> mirror_;
  std::filesystem::path name_;
};

using SharedFileSet = std::shared_ptr<const FileSet>;

}  // namespace bsp::io
