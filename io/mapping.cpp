#include "io/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace bsp::io {

Mapping::Mapping(const File& file, std::uint64_t offset, std::size_t size, Access access) {
  if (size == 0) return;
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* address = ::mmap(nullptr, size, protection, MAP_SHARED, file.fd(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) throw_errno("cannot map " + file.name().string());
  bytes_ = {static_cast<std::byte*>(address), size};
}

bool Mapping::try_store(std::size_t offset, std::span<const std::byte> bytes) const {
  if (offset + bytes.size() > bytes_.size()) return false;
  const std::size_t lead = offset % static_cast<std::size_t>(::getpagesize());
  std::byte* const pages = bytes_.data() + offset - lead;
  if (::madvise(pages, lead + bytes.size(), populate_for_writing) != 0) return false;
  std::ranges::copy(bytes, pages + lead);
  ::madvise(pages, lead + bytes.size(), MADV_DONTNEED);
  return true;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace bsp::io
