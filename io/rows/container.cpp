#include "io/rows/container.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>

namespace bsp::io::rows {
namespace {

static_assert(std::endian::native == std::endian::little, "mapped .rows files need a little-endian machine");

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t most_header_bytes = std::size_t{16} << 20;
constexpr std::string_view end_magic{"ROWS-END"};

struct FixedHeader {
  std::array<char, 8> magic;
  std::uint32_t version;
  Layout layout;
  std::uint64_t rows;
  std::uint64_t cols;
  std::uint32_t header_bytes;
  std::uint32_t metadata_count;
};

struct Trailer {
  std::uint64_t index_offset;
  std::uint64_t block_count;
  std::uint64_t record_count;
  std::uint64_t header_checksum;
  /// Of the index and the four fields above.
  std::uint64_t footer_checksum;
  std::array<char, 8> magic;
};

static_assert(sizeof(FixedHeader) == 40 && std::has_unique_object_representations_v<FixedHeader>);
static_assert(sizeof(IndexEntry) == 32 && std::has_unique_object_representations_v<IndexEntry>);
static_assert(sizeof(Trailer) == 48 && std::has_unique_object_representations_v<Trailer>);

constexpr std::size_t unsummed_bytes = sizeof(Trailer) - offsetof(Trailer, footer_checksum);

void append(std::vector<std::byte>& out, std::span<const std::byte> bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

template <class T>
void append_value(std::vector<std::byte>& out, const T& value) {
  append(out, std::as_bytes(std::span(&value, 1)));
}

template <class T>
T load(std::span<const std::byte> bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

void Header::set_element_type(ElementType type) {
  value_type = fmt::format("vector<{}>", name_of(type));
  version = type == ElementType::f64 ? 1 : 2;
}

std::optional<ElementType> Header::element_type() const {
  constexpr std::string_view prefix = "vector<";
  if (!value_type.starts_with(prefix) || !value_type.ends_with('>')) return std::nullopt;
  const auto type = element_type_named(value_type.substr(prefix.size(), value_type.size() - prefix.size() - 1));
  return version == 1 && type != ElementType::f64 ? std::nullopt : type;
}

std::uint64_t Header::graph_bytes() const {
  const auto found = metadata.find(graph_bytes_key);
  const bool may_have_graph = version >= 3 && layout == Layout::dense && found != metadata.end();
  return may_have_graph ? std::strtoull(found->second.c_str(), nullptr, 10) : 0;
}

std::vector<std::byte> encode_header(const Header& header) {
  std::vector<std::byte> out(sizeof(FixedHeader));
  const auto append_text = [&](const std::string& text) {
    append_value(out, static_cast<std::uint32_t>(text.size()));
    append(out, bytes_of(text));
  };
  append_text(header.key_type);
  append_text(header.value_type);
  for (const auto& [name, value] : header.metadata) {
    append_text(name);
    append_text(value);
  }
  out.resize((out.size() + page_bytes - 1) / page_bytes * page_bytes);
  if (out.size() > most_header_bytes) throw InputError("the metadata of a .rows file is limited to 16 MiB");

  FixedHeader fixed{.magic = {},
                    .version = header.version,
                    .layout = header.layout,
                    .rows = header.shape.rows,
                    .cols = header.shape.cols,
                    .header_bytes = static_cast<std::uint32_t>(out.size()),
                    .metadata_count = static_cast<std::uint32_t>(header.metadata.size())};
  magic.copy(fixed.magic.data(), fixed.magic.size());
  std::memcpy(out.data(), &fixed, sizeof fixed);
  return out;
}

std::vector<std::byte> encode_footer(std::span<const std::byte> header, std::span<const IndexEntry> index,
                                     std::uint64_t record_count) {
  std::vector<std::byte> out;
  append(out, std::as_bytes(index));
  append_value<std::uint64_t>(out, index.empty() ? header.size() : index.back().offset + index.back().size);
  append_value<std::uint64_t>(out, index.size());
  append_value(out, record_count);
  append_value(out, checksum(header));
  append_value(out, checksum(out));
  append(out, bytes_of(end_magic));
  return out;
}

Container::Container(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  const auto bytes = file_->place();
  if (!file_->start().starts_with(magic)) refuse("is not a .rows file");
  if (bytes.size() < page_bytes + sizeof(Trailer)) refuse(fmt::format("is cut short at byte {}", bytes.size()));
  const auto fixed = load<FixedHeader>(bytes);
  if (fixed.version < 1 || fixed.version > latest_version) {
    refuse(fmt::format("has .rows version {}, and this release reads versions 1 to {}", fixed.version, latest_version));
  }
  const std::size_t index_end = bytes.size() - sizeof(Trailer);
  if (!text_of(file_->bytes(index_end, sizeof(Trailer))).ends_with(end_magic))
    refuse("is cut short or damaged: it does not end in a .rows trailer");

  const auto trailer = load<Trailer>(bytes.last(sizeof(Trailer)));
  if (trailer.index_offset > index_end || trailer.index_offset % alignof(IndexEntry) != 0 ||
      trailer.block_count > index_end / sizeof(IndexEntry) ||
      trailer.block_count * sizeof(IndexEntry) != index_end - trailer.index_offset ||
      checksum(file_->bytes(trailer.index_offset, bytes.size() - unsummed_bytes - trailer.index_offset)) !=
          trailer.footer_checksum) {
    refuse("is corrupt: its index does not match its trailer");
  }
  if (fixed.header_bytes == 0 || fixed.header_bytes % page_bytes != 0 ||
      fixed.header_bytes > std::min(trailer.index_offset, most_header_bytes) ||
      checksum(file_->bytes(0, fixed.header_bytes)) != trailer.header_checksum) {
    refuse("is corrupt: its header does not match its checksum");
  }

  read_header(bytes.first(fixed.header_bytes));
  record_count_ = trailer.record_count;
  data_ = bytes.first(trailer.index_offset).subspan(fixed.header_bytes);
  index_ = {reinterpret_cast<const IndexEntry*>(bytes.data() + trailer.index_offset), trailer.block_count};
  validate_index(fixed.header_bytes);
  checked_ = std::vector<std::atomic<bool>>(index_.size());
}

void Container::read_header(std::span<const std::byte> bytes) {
  const auto fixed = load<FixedHeader>(bytes);
  if (fixed.layout != Layout::dense && fixed.layout != Layout::records) refuse("has an unknown layout");
  auto rest = bytes.subspan(sizeof fixed);
  const auto take = [&](std::size_t size) {
    if (size > rest.size()) refuse("is corrupt: a text runs past the end of its header");
    return std::exchange(rest, rest.subspan(size)).first(size);
  };
  const auto take_text = [&] { return std::string(text_of(take(load<std::uint32_t>(take(sizeof(std::uint32_t)))))); };
  header_.version = fixed.version;
  header_.layout = fixed.layout;
  header_.shape = {fixed.rows, fixed.cols};
  header_.key_type = take_text();
  header_.value_type = take_text();
  for (std::uint32_t pair = 0; pair < fixed.metadata_count; ++pair) {
    std::string name = take_text();
    header_.metadata[std::move(name)] = take_text();
  }
}

void Container::validate_index(std::uint64_t data_offset) const {
  std::uint64_t covered = 0;
  std::uint64_t record = 0;
  // The blocks of a graph hold no records, and give their number as the first.
  const std::uint64_t graph_bytes = header_.graph_bytes();
  const std::uint64_t end_of_records = record_count_ + (graph_bytes == 0 ? 0 : 1);
  for (const IndexEntry& entry : index_) {
    if (entry.offset != data_offset + covered || entry.size == 0 || entry.size % 8 != 0 ||
        entry.size > data_.size() - covered || entry.first_record < record || entry.first_record >= end_of_records ||
        (covered == 0 && entry.first_record != 0)) {
      refuse(fmt::format("is corrupt: index entry {} is impossible", &entry - index_.data()));
    }
    covered += entry.size;
    record = entry.first_record;
  }
  const auto fills_its_shape = [&] {
    const ElementType type = header_.element_type().value_or(ElementType::f64);
    return graph_bytes <= covered &&
           padded_size(dense_bytes(header_.shape, file_->path, type)) == covered - graph_bytes &&
           header_.shape.rows == record_count_;
  };
  const bool shape_agrees = header_.layout == Layout::dense ? fills_its_shape() : record_count_ <= covered / 8;
  if (covered != data_.size() || !shape_agrees) refuse("is corrupt: its blocks do not add up to its contents");
}

std::span<const std::byte> Container::block(std::size_t number) const {
  const auto bytes = file_->bytes(index_[number].offset, index_[number].size);
  check(number);
  return bytes;
}

void Container::check(std::size_t number) const {
  if (checked_[number].load(std::memory_order_relaxed)) return;
  const IndexEntry& entry = index_[number];
  if (checksum(file_->place().subspan(entry.offset, entry.size)) != entry.checksum) {
    refuse(fmt::format("is corrupt: block {} (bytes {} to {}) does not match its checksum", number, entry.offset,
                       entry.offset + entry.size - 1));
  }
  checked_[number].store(true, std::memory_order_relaxed);
}

Facts Container::facts() const {
  Facts facts{{"format", fmt::format(".rows, version {}", header_.version)},
              {"layout", header_.layout == Layout::dense ? "dense" : "records"},
              {"key type", header_.key_type},
              {"value type", header_.value_type},
              {"records", fmt::to_string(record_count_)},
              {"blocks", fmt::to_string(index_.size())}};
  for (const auto& [name, value] : header_.metadata) facts.emplace_back("metadata " + name, value);
  return facts;
}

void Container::refuse(const std::string& cause) const { throw InputError(file_->path, cause); }

}  // namespace bsp::io::rows
