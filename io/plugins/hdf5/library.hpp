// libhdf5's handles, its errors and its lock, and a driver that lets it read a MappedFile.
#pragma once

#include <hdf5.h>

#include <exception>
#include <mutex>
#include <optional>

#include "io/mapped_file.hpp"

namespace bsp::io::hdf5 {

/// The library is not thread-safe in every build, so each call into it must hold this lock.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_library();

/// Returns the library's words for the latest call that has failed.
std::string last_error();

/// Owns one of the library's ids, which is negative if the call that made it has failed.
class Handle {
 public:
  explicit Handle(hid_t id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  hid_t operator*() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }

 private:
  hid_t id_;
};

/// A file that is open for reading. Its calls need the lock.
class OpenFile {
 public:
  /// Throws InputError.
  explicit OpenFile(SharedFile file);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  [[nodiscard]] hid_t id() const { return *handle_; }
  [[nodiscard]] const SharedFile& file() const { return file_; }

  /// Returns `result`. If it is negative, it throws what the store has thrown, or else InputError.
  template <class T>
  T checked(T result) const {  // NOLINT(modernize-use-nodiscard): many results say only that the call has worked
    if (result < 0) fail();
    return result;
  }
  [[noreturn]] void fail() const;

  struct StoredChunk {
    Range bytes;
    /// A bit is set for each filter that was not applied.
    std::uint32_t skipped_filters = 0;
  };

  /// Returns where the chunk with that corner lies, or nothing if it was never written.
  std::optional<StoredChunk> locate(hid_t dataset, const hsize_t* corner) const;

  /// For the driver. Returns false if the bytes cannot be had.
  bool read(bool is_raw_data, Range bytes, void* into) const noexcept;

 private:
  SharedFile file_;
  mutable std::exception_ptr failure_;
  mutable bool is_locating_ = false;
  mutable std::optional<Range> located_;
  Handle handle_;
};

}  // namespace bsp::io::hdf5
