#include "io/seq/container.hpp"

#include <fmt/format.h>

namespace bsp::io::seq {

namespace {

constexpr std::size_t most_header_bytes = std::size_t{16} << 20;
constexpr std::string_view marker_start = "\xff\xff\xff\xff";

}  // namespace

Container::Container(SharedFile file) : file_(std::move(file)) {
  const auto start = file_->bytes().first(std::min(file_->bytes().size(), most_header_bytes));
  JavaReader in(start);
  try {
    read_header(in);
  } catch (const Malformed& error) {
    throw InputError(file_->path,
                     fmt::format("in its header: {}{}", error.what(),
                                 start.size() == most_header_bytes ? ", or past the limit of 16 MiB" : ""));
  }
  header_bytes_ = start.size() - in.remaining();
}

void Container::read_header(JavaReader& in) {
  if (text_of(in.take(magic.size())) != magic) throw InputError(file_->path, "is not a SequenceFile");
  if (const int version = in.read<std::uint8_t>(); version != format_version) {
    throw InputError(file_->path, fmt::format("has SequenceFile version {}, and only version 6 is known", version));
  }
  key_class_ = in.text();
  value_class_ = in.text();
  const bool compressed = in.read<std::uint8_t>() != 0;
  blocks_ = in.read<std::uint8_t>() != 0;
  if (blocks_ && !compressed) throw Malformed("it claims blocks, but no compression");
  if (compressed) {
    const std::string_view name = in.text();
    codec_ = find_codec(name);
    if (codec_ == nullptr)
      throw InputError(file_->path, fmt::format("has the unknown codec {:?}", name.substr(0, 200)));
  }
  facts_ = {
      {"format", "SequenceFile, version 6"},
      {"key class", key_class_},
      {"value class", value_class_},
      {"compression", compressed ? fmt::format("{}, by {}", codec_->name, blocks_ ? "block" : "record") : "none"}};
  for (std::size_t pairs = in.count(); pairs > 0; --pairs) {
    const std::string_view name = in.text();
    const std::string_view value = in.text();
    if (facts_.size() < 1000) facts_.emplace_back("metadata " + std::string(name), value);
  }
  marker_ = std::string(marker_start).append(text_of(in.take(marker_bytes - marker_start.size())));
}

std::size_t Container::run_at(std::size_t offset) const {
  if (offset <= header_bytes_) return header_bytes_;
  const std::string_view rest = file_->text().substr(std::min(offset, file_->text().size()));
  const void* found = ::memmem(rest.data(), rest.size(), marker_.data(), marker_.size());
  return found == nullptr ? file_->text().size() : static_cast<const char*>(found) - file_->text().data();
}

Container::Unit Container::take_unit(Range& bytes) const {
  Unit unit{bytes.begin};
  JavaReader in(file_->bytes().subspan(bytes.begin, bytes.size()));
  const bool marked = blocks_ || file_->text().substr(bytes.begin).starts_with(marker_start);
  try {
    if (marked && text_of(in.take(marker_bytes)) != marker_) throw Malformed("a sync marker is corrupt");
    if (!marked) {
      const std::size_t total = in.count();
      const std::size_t key = in.count();
      if (key > total) throw Malformed("a record is corrupt: its key is longer than all of it");
      unit = {bytes.begin, 1, {in.take(key), in.take(total - key)}};
    } else if (blocks_ && !in.empty() && !file_->text().substr(bytes.begin + marker_bytes).starts_with(marker_)) {
      unit.records = in.vcount();
      if (unit.records > most_decoded_bytes / 16) throw Malformed("a block is past the limit of 2^24 records");
      for (auto& section : unit.sections) section = in.take(in.vcount());
    }
  } catch (const Malformed& error) {
    refuse(bytes.begin, error.what());
  }
  bytes.begin = bytes.end - in.remaining();
  return unit;
}

std::vector<Container::Piece> Container::pieces() const {
  const std::size_t piece_bytes = std::size_t{codec_ == nullptr ? 1024U : 128U} << 10;
  std::vector<Piece> pieces;
  for (Range rest{header_bytes_, file_->bytes().size()}; !rest.empty();) {
    if (pieces.empty() || pieces.back().bytes.size() >= piece_bytes) pieces.push_back({{rest.begin, rest.begin}});
    pieces.back().records += take_unit(rest).records;
    pieces.back().bytes.end = rest.begin;
  }
  return pieces;
}

void Container::refuse(std::size_t offset, const std::string& cause) const {
  throw InputError(file_->path, fmt::format("in the {} at byte {}: {}", blocks_ ? "block" : "record", offset, cause));
}

Cursor::Cursor(const Container& container, Range bytes)
    : container_(&container), rest_(bytes), compressor_(container.codec_ ? container.codec_->make() : nullptr) {}

std::optional<Record> Cursor::next() {
  try {
    while (unit_.records == 0) {
      if (rest_.empty()) return std::nullopt;
      unit_ = container_->take_unit(rest_);
      if (container_->blocks_ && unit_.records != 0) open_block();
    }
    --unit_.records;
    if (container_->blocks_) {
      return Record{sections_[1].take(sections_[0].vcount()), sections_[3].take(sections_[2].vcount())};
    }
    if (!compressor_) return Record{unit_.sections[0], unit_.sections[1]};
    compressor_->decompress(unit_.sections[1], most_decoded_bytes, decoded_[1]);
    return Record{unit_.sections[0], decoded_[1]};
  } catch (const Malformed& error) {
    container_->refuse(unit_.offset, error.what());
  }
}

void Cursor::open_block() {
  constexpr std::size_t longest_length = 5;
  for (const std::size_t lengths : {0U, 2U}) {
    compressor_->decompress(unit_.sections[lengths], longest_length * unit_.records, decoded_[lengths]);
    JavaReader in(decoded_[lengths]);
    std::size_t total = 0;
    for (std::size_t record = 0; record < unit_.records; ++record) total += in.vcount();
    if (total > most_decoded_bytes) throw Malformed("it is past the limit of 256 MiB when decoded");
    compressor_->decompress(unit_.sections[lengths + 1], total, decoded_[lengths + 1]);
    if (!in.empty() || decoded_[lengths + 1].size() != total)
      throw Malformed("it is corrupt: its lengths do not add up");
  }
  std::ranges::transform(decoded_, sections_.begin(), [](const auto& bytes) { return JavaReader(bytes); });
}

}  // namespace bsp::io::seq
