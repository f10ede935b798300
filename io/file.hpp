#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace bsp::io {

/// Throws std::system_error for the current errno.
[[noreturn]] void throw_errno(const std::string& action);

/// The text of the current errno.
std::string errno_text();

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// The path by which another process of this user, on this host, opens descriptor `fd` of process `owner`.
std::filesystem::path descriptor_path(pid_t owner, int fd);

/// A regular file whose errors carry its name. Threads may share it.
class File {
 public:
  enum class Space : std::uint8_t { claimed, sparse };

  File(Descriptor descriptor, std::filesystem::path name)
      : descriptor_(std::move(descriptor)), name_(std::move(name)) {}

  /// Opens a user's file for reading, or throws InputError.
  static File open(const std::filesystem::path& path);
  /// Opens a scratch file of this job for reading and writing, or throws std::system_error.
  static File open_to_update(const std::filesystem::path& path);
  /// A file in `directory` that has no name, so that it is gone once closed, however the process ends.
  /// An empty path stands for the temporary directory.
  static File scratch(std::filesystem::path directory);

  /// A nameless file of zeros in memory. Its pages are taken as they are touched.
  static File memory(std::uint64_t size);

  /// Returns the same open file under another descriptor.
  [[nodiscard]] File duplicate() const;

  [[nodiscard]] int fd() const { return descriptor_.get(); }
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const;

  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
  /// Throws InputError if the disk has less than this free.
  void require_room(std::uint64_t size) const;
  /// Claiming the space makes a full disk an InputError now, and not a failure later.
  void resize(std::uint64_t size, Space space = Space::claimed) const;
  /// Claims the space for one range, and extends the file to its end if it is shorter. Throws InputError.
  void claim(std::uint64_t offset, std::uint64_t size) const;
  /// Frees the disk space and the cached pages of a range that will not be read again, where the file system can.
  void discard(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] bool is_in_memory() const;
  /// Returns true for a file from memfd_create, which unlike one on a mounted tmpfs has no limit to its size.
  [[nodiscard]] bool is_anonymous_memory() const;

 private:
  Descriptor descriptor_;
  std::filesystem::path name_;
};

}  // namespace bsp::io
