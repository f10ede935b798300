#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <bsp/io/shape.hpp>

#include "io/file.hpp"

namespace bsp::io {

/// Gives mapped memory its pages in one call, in place of a fault for each. Returns false if the system cannot.
bool populate(std::span<std::byte> bytes);

/// The same, in huge pages where the system can. For shared memory that is five times as fast.
void populate_in_huge_pages(std::span<std::byte> bytes);

/// Populates the parts of a mapped array that one thread is about to write.
class PageClaimer {
 public:
  explicit PageClaimer(std::span<double> values) : values_(values) {}

  void claim(Range entries);

 private:
  std::span<double> values_;
  Range claimed_;
};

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

  /// Has the kernel read ahead of each place that is touched, and not around it.
  void expect_sequential_reads() const;

  /// Writes through the mapping without keeping its pages resident. Returns false, and does not raise SIGBUS, if the
  /// range is not mapped or the file system cannot supply its pages.
  [[nodiscard]] bool try_store(std::size_t offset, std::span<const std::byte> bytes) const;
  /// Has the file system supply the pages of a range now, so that a later store need not wait for them.
  void give_pages(std::size_t offset, std::size_t size) const;
  /// Gives a huge page to each stretch of shared memory that the range touches and that has none yet, if the system
  /// can.
  void give_huge_pages(std::size_t offset, std::size_t size) const;

 private:
  std::span<std::byte> bytes_;
};

/// Sorts ranges of a file, and joins those that touch.
std::vector<Range> joined(std::vector<Range> ranges);

}  // namespace bsp::io
