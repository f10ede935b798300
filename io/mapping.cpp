#include "io/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "io/copy_bytes.hpp"

namespace bsp::io {

namespace {

/// MADV_POPULATE_WRITE, which headers before Linux 5.14 lack. Such a kernel refuses it.
constexpr int populate_for_writing = 23;
/// MADV_COLLAPSE, of Linux 6.1. It gives shared memory huge pages, which by default it never gets.
constexpr int collapse = 25;
constexpr std::size_t huge_page = std::size_t{2} << 20;

std::size_t past_huge_page(const void* address) { return reinterpret_cast<std::uintptr_t>(address) % huge_page; }

/// Reserves addresses at which a file can be mapped in huge pages. Null if there are none.
void* reserve_aligned(std::size_t size) {
  void* start = ::mmap(nullptr, size + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const std::size_t lead = huge_page - past_huge_page(start);
  const auto page = static_cast<std::size_t>(::getpagesize());
  std::byte* aligned = static_cast<std::byte*>(start) + lead;
  ::munmap(start, lead);
  if (lead != huge_page) ::munmap(aligned + (size + page - 1) / page * page, huge_page - lead);
  return aligned;
}

std::span<std::byte> whole_pages(std::span<std::byte> bytes) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % static_cast<std::size_t>(::getpagesize());
  return {bytes.data() - lead, bytes.size() + lead};
}

/// The pages stay in the file, and stop counting as this process's memory.
void unmap_pages(std::span<std::byte> bytes) {
  ::madvise(whole_pages(bytes).data(), whole_pages(bytes).size(), MADV_DONTNEED);
}

}  // namespace

bool populate(std::span<std::byte> bytes) {
  const auto pages = whole_pages(bytes);
  return ::madvise(pages.data(), pages.size(), populate_for_writing) == 0;
}

void populate_in_huge_pages(std::span<std::byte> bytes) {
  const std::size_t lead = std::min(bytes.size(), (huge_page - past_huge_page(bytes.data())) % huge_page);
  const auto middle = bytes.subspan(lead, (bytes.size() - lead) / huge_page * huge_page);
  // Linux collapses only what has a page already.
  for (std::size_t at = 0; at < middle.size(); at += huge_page) populate(middle.subspan(at, 1));
  if (!middle.empty()) ::madvise(middle.data(), middle.size(), collapse);
  populate(bytes);
}

Mapping::Mapping(const File& file, std::uint64_t offset, std::size_t size, Access access) {
  if (size == 0) return;
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* place = size >= huge_page && offset % huge_page == 0 ? reserve_aligned(size) : nullptr;
  void* address = ::mmap(place, size, protection, MAP_SHARED | (place == nullptr ? 0 : MAP_FIXED), file.fd(),
                         static_cast<off_t>(offset));
  if (address == MAP_FAILED) {
    if (place != nullptr) ::munmap(place, size);
    throw_errno("cannot map " + file.name().string());
  }
  bytes_ = {static_cast<std::byte*>(address), size};
}

void Mapping::expect_sequential_reads() const {
  if (!bytes_.empty()) ::madvise(bytes_.data(), bytes_.size(), MADV_SEQUENTIAL);
}

bool Mapping::try_store(std::size_t offset, std::span<const std::byte> bytes) const {
  if (offset + bytes.size() > bytes_.size()) return false;
  const auto place = bytes_.subspan(offset, bytes.size());
  if (!populate(place)) return false;
  copy_bytes(bytes, place.data());
  unmap_pages(place);
  return true;
}

void Mapping::give_pages(std::size_t offset, std::size_t size) const {
  populate(bytes_.subspan(offset, size));
  unmap_pages(bytes_.subspan(offset, size));
}

void Mapping::give_huge_pages(std::size_t offset, std::size_t size) const {
  for (std::size_t at = offset - offset % huge_page; at < offset + size && at + huge_page <= bytes_.size();
       at += huge_page) {
    unsigned char is_resident = 0;
    if (::mincore(&bytes_[at + huge_page - ::getpagesize()], 1, &is_resident) == 0 && (is_resident & 1) == 0) {
      populate_in_huge_pages(bytes_.subspan(at, huge_page));
      unmap_pages(bytes_.subspan(at, huge_page));
    }
  }
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

void PageClaimer::claim(Range entries) {
  constexpr std::size_t page_entries = huge_page / sizeof(double);
  if (entries.empty() || (entries.begin >= claimed_.begin && entries.end <= claimed_.end)) return;
  // A short run is worth a huge page only if it comes in order, so that the page serves those that follow.
  const bool in_order = entries.begin <= claimed_.end && entries.begin >= claimed_.begin;
  claimed_ = entries;
  if (in_order || entries.size() >= page_entries / 16) {
    const std::size_t skew = past_huge_page(values_.data()) / sizeof(double);
    const std::size_t last = entries.end - 1;
    claimed_ = {entries.begin - std::min(entries.begin, (entries.begin + skew) % page_entries),
                std::min(values_.size(), last - (last + skew) % page_entries + page_entries)};
  }
  if (claimed_.size() >= page_entries / 256)
    populate_in_huge_pages(std::as_writable_bytes(values_.subspan(claimed_.begin, claimed_.size())));
}

std::vector<Range> joined(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> runs;
  for (const Range range : ranges) {
    if (runs.empty() || runs.back().end < range.begin) runs.push_back(range);
    runs.back().end = std::max(runs.back().end, range.end);
  }
  return runs;
}

}  // namespace bsp::io
