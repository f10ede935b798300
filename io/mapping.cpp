#include "io/mapping.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include <bsp/io/error.hpp>

#include "io/copy_bytes.hpp"

namespace bsp::io {

namespace {

/// MADV_POPULATE_WRITE, which headers before Linux 5.14 lack. Such a kernel refuses it.
constexpr int populate_for_writing = 23;

/// For a signal handler to search. Past this many, a file goes unnamed.
std::array<std::atomic<const MappedFile*>, 1024> mapped_files;

std::span<std::byte> whole_pages(std::span<std::byte> bytes) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % static_cast<std::size_t>(::getpagesize());
  return {bytes.data() - lead, bytes.size() + lead};
}

}  // namespace

bool populate(std::span<std::byte> bytes) {
  const auto pages = whole_pages(bytes);
  return ::madvise(pages.data(), pages.size(), populate_for_writing) == 0;
}

Mapping::Mapping(const File& file, std::uint64_t offset, std::size_t size, Access access) {
  if (size == 0) return;
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* address = ::mmap(nullptr, size, protection, MAP_SHARED, file.fd(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) throw_errno("cannot map " + file.name().string());
  bytes_ = {static_cast<std::byte*>(address), size};
}

bool Mapping::try_store(std::size_t offset, std::span<const std::byte> bytes) const {
  if (offset + bytes.size() > bytes_.size()) return false;
  const auto place = bytes_.subspan(offset, bytes.size());
  if (!populate(place)) return false;
  copy_bytes(bytes, place.data());
  ::madvise(whole_pages(place).data(), whole_pages(place).size(), MADV_DONTNEED);
  return true;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

void PageClaimer::claim(Range entries) {
  constexpr std::size_t least_entries = 8192;
  if (entries.empty() || (entries.begin >= claimed_.begin && entries.end <= claimed_.end)) return;
  // Short runs are worth a call only if they come in order, so that it can serve those that follow.
  const bool in_order = entries.begin <= claimed_.end && entries.begin >= claimed_.begin;
  claimed_ = {entries.begin,
              in_order ? std::min(values_.size(), std::max(entries.end, entries.begin + least_entries)) : entries.end};
  if (claimed_.size() >= least_entries / 8)
    populate(std::as_writable_bytes(values_.subspan(claimed_.begin, claimed_.size())));
}

MappedFile::MappedFile(const File& file, std::filesystem::path name) : path(std::move(name)), mapping(file) {
  for (auto& slot : mapped_files) {
    if (const MappedFile* none = nullptr; slot.compare_exchange_strong(none, this)) break;
  }
}

MappedFile::~MappedFile() {
  for (auto& slot : mapped_files) {
    if (slot == this) {
      slot = nullptr;
      break;
    }
  }
}

const char* MappedFile::name_at(const void* address) noexcept {
  for (const MappedFile* file : mapped_files) {
    if (file != nullptr && address >= file->bytes().data() && address < file->bytes().data() + file->bytes().size()) {
      return file->path.c_str();
    }
  }
  return nullptr;
}

void MappedFile::lock() const {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_MEMLOCK, &limit);
  if (bytes().empty() || ::mlock(bytes().data(), bytes().size()) == 0) return;
  const std::string cause = limit.rlim_max == RLIM_INFINITY
                                ? "the host has too little free memory"
                                : fmt::format(
                                      "a process may lock {} in all; raise that with ulimit -l, or as memlock in "
                                      "/etc/security/limits.conf",
                                      limit.rlim_max);
  throw InputError(path, fmt::format("--lock-memory cannot lock its {} bytes: {}", bytes().size(), cause));
}

}  // namespace bsp::io
