#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "io/shared_chunks.hpp"

namespace bsp::io {

class Mirror;

/// A user's file, mapped whole for reading. If it lies in a store, its bytes are fetched as they are asked for, and
/// those calls throw what the store throws. Threads may share it.
class MappedFile {
 public:
  MappedFile(const File& file, std::filesystem::path name);
  explicit MappedFile(const File& file) : MappedFile(file, file.name()) {}
  explicit MappedFile(const std::filesystem::path& location) : MappedFile(File::open(location)) {}
  /// Stands for one of the objects of `mirror`.
  MappedFile(std::shared_ptr<const Mirror> mirror, std::size_t object, std::filesystem::path name);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  /// The path of the file that is mapped there, or null. A handler of SIGBUS may call it.
  static const char* name_at(const void* address) noexcept;

  [[nodiscard]] std::size_t size() const { return place_.size(); }
  [[nodiscard]] bool is_remote() const { return mirror_ != nullptr; }

  /// These two return the whole file, and so fetch all of it. What this and the next two calls return stays for good.
  [[nodiscard]] std::span<const std::byte> bytes() const { return is_whole_ ? place_ : fetch_all(); }
  [[nodiscard]] std::string_view text() const { return text_of(bytes()); }
  /// Returns some bytes. Throws InputError if the file ends before them.
  std::span<const std::byte> bytes(std::uint64_t offset, std::uint64_t count) const;  // NOLINT(modernize-use-nodiscard)
  /// Returns enough of the start to tell the format.
  [[nodiscard]] std::string_view start() const;

  /// Returns where the bytes lie, without fetching any. Only those that have been fetched may be read.
  [[nodiscard]] std::span<const std::byte> place() const { return place_; }
  /// Fetches ranges, which are in ascending order, all at once. Throws InputError if the file ends before them.
  [[nodiscard]] Lease fetch(std::span<const Range> ranges, Keep keep) const;
  [[nodiscard]] Lease fetch(Range range, Keep keep) const { return fetch({&range, 1}, keep); }
  /// Returns how much may be fetched before older bytes have to go, or nothing if all may.
  [[nodiscard]] std::optional<std::uint64_t> cache_limit() const;

  /// Keeps it in memory, or throws InputError with the limit that prevents that.
  void lock() const;

  std::filesystem::path path;
  /// Set if the bytes are not those at `path`, but lie in this nameless file.
  std::optional<File> copy;

 private:
  std::span<const std::byte> fetch_all() const;

  Mapping mapping_;
  std::shared_ptr<const Mirror> mirror_;
  std::size_t object_ = 0;
  std::span<const std::byte> place_;
  mutable std::atomic<bool> is_whole_;
};

using SharedFile = std::shared_ptr<const MappedFile>;

}  // namespace bsp::io
