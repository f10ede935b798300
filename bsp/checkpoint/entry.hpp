// Every file of a checkpoint is a run of entries, each with its own checksum. docs/recovery.md gives the bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include <bsp/array.hpp>

#include "io/file.hpp"

namespace bsp::checkpoint {

inline constexpr std::uint32_t format_version = 1;

/// What tells one whole file from any other.
struct Seal {
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;

  friend bool operator==(const Seal&, const Seal&) = default;
};

/// Appends entries to a file that only its owner can read. Failures throw std::system_error, naming the file.
class EntryWriter {
 public:
  /// Whatever the file holds past `kept` is cut off.
  explicit EntryWriter(const std::filesystem::path& path, Seal kept = {});

  void append(std::span<const std::byte> bytes);
  /// Waits until all is on disk.
  Seal sync();
  /// Of the entries so far, which may not be on disk yet.
  [[nodiscard]] Seal seal() const { return seal_; }

 private:
  io::File file_;
  Seal seal_;
};

/// Reads entries in place, up to the end of the file or to the first that is not whole.
class EntryReader {
 public:
  /// A file that is missing has no entries. Throws InputError for another version of the format.
  explicit EntryReader(const std::filesystem::path& path);
  explicit EntryReader(detail::Bytes file) : rest_(std::move(file)) {}

  std::optional<detail::Bytes> next();
  /// Of the entries so far.
  [[nodiscard]] Seal seal() const { return seal_; }

 private:
  detail::Bytes rest_;
  Seal seal_;
};

}  // namespace bsp::checkpoint
