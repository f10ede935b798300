#include "io/rows/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "io/copy_bytes.hpp"

namespace bsp::io::rows {
namespace {

constexpr std::size_t block_target_bytes = std::size_t{256} << 10;
/// A record starts with one word: the key's size in its low bits, the value's in the rest.
constexpr std::size_t word_bytes = sizeof(std::uint64_t);
constexpr unsigned key_bits = 24;

constexpr std::size_t padded(std::size_t size) { return (size + word_bytes - 1) / word_bytes * word_bytes; }

}  // namespace

void append_record(std::vector<std::byte>& block, Record record) {
  if (record.key.size() >> key_bits != 0 || record.value.size() >> (64 - key_bits) != 0) {
    throw std::length_error("a record's key must be under 16 MiB and its value under 1 TiB");
  }
  const std::uint64_t sizes = record.key.size() | record.value.size() << key_bits;
  const std::size_t start = block.size();
  block.resize(start + word_bytes + padded(record.key.size()) + padded(record.value.size()));
  std::byte* out = block.data() + start;
  std::memcpy(out, &sizes, word_bytes);
  copy_bytes(record.key, out + word_bytes);
  copy_bytes(record.value, out + word_bytes + padded(record.key.size()));
}

std::optional<Record> take_record(std::span<const std::byte>& block) {
  if (block.size() < word_bytes) return std::nullopt;
  std::uint64_t sizes = 0;
  std::memcpy(&sizes, block.data(), word_bytes);
  const std::size_t key_size = sizes & ((std::uint64_t{1} << key_bits) - 1);
  const std::size_t value_size = sizes >> key_bits;
  const std::size_t value_start = word_bytes + padded(key_size);
  if (value_start + padded(value_size) > block.size()) return std::nullopt;
  const Record record{block.subspan(word_bytes, key_size), block.subspan(value_start, value_size)};
  block = block.subspan(value_start + padded(value_size));
  return record;
}

RecordWriter::RecordWriter(AtomicFile& output, const Header& header) : out_(output), header_(encode_header(header)) {
  out_.append(header_);
}

void RecordWriter::append(Record record) {
  append_record(block_, record);
  ++records_;
  if (block_.size() >= block_target_bytes) close_block();
}

void RecordWriter::close_block() {
  if (block_.empty()) return;
  index_.push_back({out_.position(), block_.size(), records_before_block_, checksum(block_)});
  out_.append(block_);
  block_.clear();
  records_before_block_ = records_;
}

void RecordWriter::finish() {
  close_block();
  out_.append(encode_footer(header_, index_, records_));
  out_.flush();
}

RecordCursor::RecordCursor(const Container& container, Range records) : container_(&container), wanted_(records) {
  position_ = records.begin;
  if (records.empty()) return;
  const auto index = container.index();
  const auto holder = std::ranges::upper_bound(index, records.begin, {}, &IndexEntry::first_record) - 1;
  next_block_ = static_cast<std::size_t>(holder - index.begin());
  position_ = holder->first_record;
}

std::optional<Record> RecordCursor::next() {
  while (position_ < wanted_.begin) take();
  if (position_ == wanted_.end) return std::nullopt;
  return take();
}

Record RecordCursor::take() {
  const auto index = container_->index();
  if (block_.empty()) block_ = container_->block(next_block_++);
  const auto record = take_record(block_);
  const auto block_end = next_block_ < index.size() ? index[next_block_].first_record : container_->record_count();
  if (!record || block_.empty() != (++position_ == block_end)) {
    container_->refuse(
        fmt::format("is corrupt: block {} does not hold the records that its index lists", next_block_ - 1));
  }
  return *record;
}

}  // namespace bsp::io::rows
