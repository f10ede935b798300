#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "io/file.hpp"

namespace bsp::io {

/// MADV_POPULATE_WRITE, which headers before Linux 5.14 lack. Such a kernel refuses it.
inline constexpr int populate_for_writing = 23;

/// A shared mapping of a file. It stays valid after the file is closed.
class Mapping {
 public:
  enum class Access : std::uint8_t { read, write };

  Mapping() = default;
  /// Maps the whole file as it is now.
  explicit Mapping(const File& file, Access access = Access::read) : Mapping(file, 0, file.size(), access) {}
  /// `offset` must be a multiple of the page size.
  Mapping(const File& file, std::uint64_t offset, std::size_t size, Access access);
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  /// For a mapping made with Access::write.
  [[nodiscard]] std::span<std::byte> writable() const { return bytes_; }

  /// Writes through the mapping without keeping its pages resident. Returns false, and does not raise SIGBUS, if the
  /// range is not mapped or the file system cannot supply its pages.
  [[nodiscard]] bool try_store(std::size_t offset, std::span<const std::byte> bytes) const;

 private:
  std::span<std::byte> bytes_;
};

/// A user's file, mapped whole for reading.
struct MappedFile {
  explicit MappedFile(const File& file) : path(file.name()), mapping(file) {}
  explicit MappedFile(const std::filesystem::path& location) : MappedFile(File::open(location)) {}

  [[nodiscard]] std::span<const std::byte> bytes() const { return mapping.bytes(); }
  [[nodiscard]] std::string_view text() const { return text_of(bytes()); }

  std::filesystem::path path;
  Mapping mapping;
};

}  // namespace bsp::io
