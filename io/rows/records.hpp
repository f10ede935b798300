// The records layout of a .rows file: keys and values of any length.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/appender.hpp"
#include "io/rows/container.hpp"

namespace bsp::io::rows {

/// Appends a record as a block stores it. Throws std::length_error past the limits of the format.
void append_record(std::vector<std::byte>& block, Record record);

/// Takes the first record off `block`, or returns nothing if what is left does not hold a whole one.
std::optional<Record> take_record(std::span<const std::byte>& block);

class RecordWriter final : public RecordSink {
 public:
  /// `output` must be empty, and outlive the writer.
  RecordWriter(AtomicFile& output, const Header& header);

  void append(Record record) override;
  /// Writes the last block, the index and the trailer.
  void finish() override;

 private:
  void close_block();

  Appender out_;
  std::vector<std::byte> header_;
  std::vector<std::byte> block_;
  std::vector<IndexEntry> index_;
  std::uint64_t records_ = 0;
  std::uint64_t records_before_block_ = 0;
};

/// Reads a run of records, by number, in place.
class RecordCursor {
 public:
  /// `container` must have the records layout, and outlive the cursor and what it returns.
  RecordCursor(const Container& container, Range records);

  /// Throws InputError at a damaged block.
  std::optional<Record> next();

 private:
  Record take();

  const Container* container_;
  std::size_t next_block_ = 0;
  std::span<const std::byte> block_;
  std::uint64_t position_ = 0;
  Range wanted_;
};

}  // namespace bsp::io::rows
