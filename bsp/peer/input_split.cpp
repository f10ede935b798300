#include "bsp/peer/input_split.hpp"

#include <algorithm>

#include "io/rows/records.hpp"

namespace bsp::peer {

InputSplit::InputSplit(input::Opener& opener, const std::vector<wire::InputFile>& files, int peer, int peers,
                       bool whole_lines)
    : opener_(&opener), whole_lines_(whole_lines) {
  std::size_t total = 0;
  for (const wire::InputFile& file : files) total += file.size;
  const io::Range mine = io::split(total, peers, peer);
  std::size_t start = 0;
  for (const wire::InputFile& file : files) {
    const auto inside = [&](std::size_t offset) { return std::clamp(offset, start, start + file.size) - start; };
    if (const io::Range bytes{inside(mine.begin), inside(mine.end)}; !bytes.empty()) parts_.push_back({&file, bytes});
    start += file.size;
  }
}

const detail::RawRecord* InputSplit::next() {
  if (!next_from_files() && !next_from_blocks()) return nullptr;
  ++position_;
  return &record_;
}

void InputSplit::seek(std::uint64_t position) {
  if (position < position_) reopen();
  while (position_ < position && next() != nullptr) {
  }
}

bool InputSplit::next_from_files() {
  while (!source_ || !source_->next(record_)) {
    if (next_ >= parts_.size()) return false;
    const Part& part = parts_[next_++];
    source_ = open_records(*opener_, *part.file, part.bytes, whole_lines_);
  }
  return true;
}

bool InputSplit::next_from_blocks() {
  while (block_.empty() && next_ < blocks_.size()) block_ = blocks_[next_++];
  const auto record = io::rows::take_record(block_);
  if (record) record_ = {.key = record->key, .value = record->value};
  return record.has_value();
}

std::vector<TextSplit> InputSplit::texts() const {
  std::vector<TextSplit> all;
  for (const auto& [file, bytes] : parts_) {
    if (file->format != wire::InputFile::Format::text) throw InputError(file->name, "is not a text file");
    const io::SharedFile mapped = opener_->open(*file).file;
    all.push_back(
        {file->name, Array<char>::view_of(mapped, mapped->text()), bytes, opener_->options().layout_of(file->path)});
  }
  return all;
}

void InputSplit::reopen() {
  next_ = position_ = 0;
  source_.reset();
  block_ = {};
}

void InputSplit::replace(std::vector<detail::Bytes> blocks) {
  reopen();
  parts_.clear();
  blocks_ = std::move(blocks);
}

}  // namespace bsp::peer
