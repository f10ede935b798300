#include "bsp/checkpoint/entry.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include <bsp/error.hpp>

#include "io/checksum.hpp"
#include "io/mapped_file.hpp"

namespace bsp::checkpoint {

namespace {

constexpr std::size_t alignment = 64;
constexpr std::array<char, 8> magic{'B', 'S', 'P', '-', 'C', 'K', 'P', 'T'};

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  /// The version's complement, which tells a later version from a damaged one.
  std::uint32_t version_check;
  std::uint64_t bytes;
  /// Of this entry and all before it, so that none can be moved or lost unseen.
  std::uint64_t checksum;
  std::array<std::byte, 32> padding;
};

static_assert(sizeof(Header) == alignment);

Seal extended(Seal seal, std::span<const std::byte> bytes) {
  const std::array<std::uint64_t, 2> sums{seal.checksum, io::checksum(bytes)};
  return {seal.bytes + sizeof(Header) + (bytes.size() + alignment - 1) / alignment * alignment,
          io::checksum(std::as_bytes(std::span(sums)))};
}

}  // namespace

EntryWriter::EntryWriter(const std::filesystem::path& path, Seal kept)
    : file_(io::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)), path),
      seal_(kept) {
  if (file_.fd() < 0 || ::ftruncate(file_.fd(), static_cast<off_t>(kept.bytes)) != 0)
    io::throw_errno("cannot write " + path.string());
}

void EntryWriter::append(std::span<const std::byte> bytes) {
  const Seal next = extended(seal_, bytes);
  const Header header{magic, format_version, ~format_version, bytes.size(), next.checksum, {}};
  const std::array<std::byte, alignment> zeros{};
  const std::uint64_t end = seal_.bytes + sizeof header + bytes.size();
  file_.write_at(seal_.bytes, std::as_bytes(std::span(&header, 1)));
  file_.write_at(seal_.bytes + sizeof header, bytes);
  file_.write_at(end, std::span(zeros).first(next.bytes - end));
  seal_ = next;
}

Seal EntryWriter::sync() {
  if (::fdatasync(file_.fd()) != 0) io::throw_errno("cannot write " + file_.name().string());
  return seal_;
}

EntryReader::EntryReader(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  const auto file = std::make_shared<io::MappedFile>(path);
  rest_ = detail::Bytes::view_of(file, file->bytes());
  Header header{};
  if (rest_.size() >= sizeof header) std::memcpy(&header, rest_.data(), sizeof header);
  if (header.magic == magic && header.version == ~header.version_check && header.version != format_version) {
    throw InputError(path, fmt::format("has checkpoint version {}, and this release reads version {}", header.version,
                                       format_version));
  }
}

std::optional<detail::Bytes> EntryReader::next() {
  Header header{};
  if (rest_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest_.data(), sizeof header);
  if (header.magic != magic || header.version != format_version || header.bytes > rest_.size() - sizeof header)
    return std::nullopt;
  detail::Bytes bytes = rest_.slice(sizeof header, header.bytes);
  const Seal next = extended(seal_, bytes);
  const std::size_t taken = next.bytes - seal_.bytes;
  if (next.checksum != header.checksum || taken > rest_.size()) return std::nullopt;
  rest_ = rest_.slice(taken, rest_.size() - taken);
  seal_ = next;
  return bytes;
}

}  // namespace bsp::checkpoint
