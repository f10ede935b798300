#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bsp/peer/file_records.hpp"

namespace bsp::peer {

/// One peer's records of one input: its share of the bytes of all files, laid end to end.
class InputSplit {
 public:
  /// `opener` and `files` must outlive it.
  InputSplit(input::Opener& opener, const std::vector<wire::InputFile>& files, int peer, int peers, bool whole_lines);

  /// The next record, which lasts until the next call, or null at the end.
  const detail::RawRecord* next();
  [[nodiscard]] std::string place() const { return source_ ? source_->place() : "a partitioned input"; }
  /// Throws InputError for a file that is not text.
  [[nodiscard]] std::vector<TextSplit> texts() const;
  void reopen();
  /// The records given since it was last reopened.
  [[nodiscard]] std::uint64_t position() const { return position_; }
  void seek(std::uint64_t position);

  /// From now on the split is these blocks of records, in order.
  void replace(std::vector<detail::Bytes> blocks);

 private:
  struct Part {
    const wire::InputFile* file;
    io::Range bytes;
  };

  bool next_from_files();
  bool next_from_blocks();

  input::Opener* opener_;
  bool whole_lines_;
  std::vector<Part> parts_;
  std::vector<detail::Bytes> blocks_;
  /// Into `parts_` or `blocks_`, of which one is empty.
  std::size_t next_ = 0;
  std::unique_ptr<RecordSource> source_;
  std::span<const std::byte> block_;
  detail::RawRecord record_;
  std::uint64_t position_ = 0;
};

}  // namespace bsp::peer
