#include <sys/mman.h>

#include <bsp/graph/large_vector.hpp>

namespace bsp::graph::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Linux starts a mapping at the start of a huge page only if its length is a multiple of one.
std::size_t mapped_size(std::size_t size) { return (size + huge_page - 1) / huge_page * huge_page; }

}  // namespace

void* map_pages(std::size_t size, bool are_huge) {
  void* const start = ::mmap(nullptr, mapped_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  ::madvise(start, mapped_size(size), MADV_NOHUGEPAGE);
  // The last page is huge only if at least half of it is used.
  if (are_huge) ::madvise(start, (size + huge_page / 2) / huge_page * huge_page, MADV_HUGEPAGE);
  return start;
}

void unmap_pages(void* start, std::size_t size) { ::munmap(start, mapped_size(size)); }

}  // namespace bsp::graph::detail
