// The frame of a .rows file: header, index and trailer. docs/rows-format.md gives every byte.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/checksum.hpp"
#include "io/format.hpp"

namespace bsp::io::rows {

inline constexpr std::string_view magic{"\x89ROWS\r\n\x1a"};
/// Version 2 adds matrices of other types than f64, and version 3 graphs. A file has the lowest that can hold it.
inline constexpr std::uint32_t latest_version = 3;
/// The metadata that gives the size of a graph, whose blocks follow those of the matrix.
inline constexpr const char* graph_bytes_key = "graph.bytes";

enum class Layout : std::uint32_t { dense = 1, records = 2 };  // NOLINT(performance-enum-size): a field of the file

struct Header {
  Layout layout = Layout::dense;
  /// Zero for the records layout.
  Shape shape;
  std::string key_type;
  std::string value_type;
  std::map<std::string, std::string> metadata;
  std::uint32_t version = 1;

  /// Sets the value type and the version for a matrix, or for a part of one, of that type.
  void set_element_type(ElementType type);
  /// Returns the type that set_element_type() was given, or nothing if the values are not such entries.
  [[nodiscard]] std::optional<ElementType> element_type() const;
  /// Returns the size of the graph that follows the matrix, or 0 if there is none.
  [[nodiscard]] std::uint64_t graph_bytes() const;
};

/// Rounds `bytes` up to the multiple of 8 that every block's size is.
constexpr std::uint64_t padded_size(std::uint64_t bytes) { return (bytes + 7) / 8 * 8; }

struct IndexEntry {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t first_record;
  std::uint64_t checksum;
};

/// Padded to a page boundary.
std::vector<std::byte> encode_header(const Header& header);

/// The index and the trailer, which follow the last block.
std::vector<std::byte> encode_footer(std::span<const std::byte> header, std::span<const IndexEntry> index,
                                     std::uint64_t record_count);

/// A mapped .rows file whose frame has been validated. Blocks are checked when they are first read.
class Container {
 public:
  /// Throws InputError.
  explicit Container(std::shared_ptr<const MappedFile> file);

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] std::uint64_t record_count() const { return record_count_; }
  [[nodiscard]] std::span<const IndexEntry> index() const { return index_; }
  /// Where all blocks lie. They are neither fetched nor checked.
  [[nodiscard]] std::span<const std::byte> data() const { return data_; }
  [[nodiscard]] const std::filesystem::path& name() const { return file_->path; }
  [[nodiscard]] Facts facts() const;

  /// Throws InputError if the block's checksum is wrong. Threads may call it at once.
  [[nodiscard]] std::span<const std::byte> block(std::size_t number) const;
  /// Only checks a block, which the caller has fetched.
  void check(std::size_t number) const;

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void read_header(std::span<const std::byte> bytes);
  void validate_index(std::uint64_t data_offset) const;

  std::shared_ptr<const MappedFile> file_;
  Header header_;
  std::uint64_t record_count_ = 0;
  std::span<const std::byte> data_;
  std::span<const IndexEntry> index_;
  mutable std::vector<std::atomic<bool>> checked_;
};

}  // namespace bsp::io::rows
