#include <algorithm>

#include <bsp/detail/workspace.hpp>

#include "io/mapping.hpp"

namespace bsp::detail {

bool Reservation::raise_to(std::size_t bytes) {
  // Reserving in steps keeps the shared counter out of the path of each message.
  constexpr std::size_t step = std::size_t{16} << 10;
  const std::uint64_t limit = workspace_->limit;
  const std::size_t more = bytes - bytes_ + step;
  const std::uint64_t reserved = workspace_->reserved += more;
  const bool fits = use_ == Use::table ? reserved <= limit / 4 * 3 : reserved <= limit || bytes <= limit / 64;
  if (fits) {
    bytes_ += more;
  } else {
    workspace_->reserved -= more;
  }
  return fits;
}

void Reservation::release() {
  if (bytes_ != 0) workspace_->reserved -= std::exchange(bytes_, 0);
}

void SpillFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  try {
    if (!file_) file_ = std::make_shared<io::File>(io::File::scratch(workspace_->scratch_dir));
    file_->write_at(offset, bytes);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("its messages exceed --memory, and cannot spill: ") + error.what());
  }
  workspace_->bytes_spilled += bytes.size();
}

void SpillFile::read_at(std::uint64_t offset, std::span<std::byte> bytes) const { file_->read_at(offset, bytes); }

void SpillFile::discard(std::uint64_t offset, std::uint64_t size) const { file_->discard(offset, size); }

Bytes SpillFile::map() const {
  if (!file_) return {};
  io::Mapping mapping(*file_);
  mapping.expect_sequential_reads();
  const auto bytes = mapping.bytes();
  return Bytes::view_of(std::move(mapping), bytes);
}

}  // namespace bsp::detail
