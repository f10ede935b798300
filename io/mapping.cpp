#include "io/mapping.hpp"

#include <sys/mman.h>

namespace bsp::io {

Mapping::Mapping(const File& file, std::uint64_t offset, std::size_t size, Access access) {
  if (size == 0) return;
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* address = ::mmap(nullptr, size, protection, MAP_SHARED, file.fd(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) throw_errno("cannot map " + file.name().string());
  bytes_ = {static_cast<std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace bsp::io
