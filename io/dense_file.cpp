#include "io/dense_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include <bsp/core/thread_pool.hpp>

namespace bsp::io {

DenseFile::DenseFile(const File& file, std::uint64_t size, int threads, bool may_bypass_cache) : file_(&file) {
  // On tmpfs, write() holds a lock on the whole file and fallocate fills it on one core. Stores to a mapping cost
  // twice as much, but threads can share them.
  stores_to_mapping_ = threads > 2 && file.is_in_memory();
  takes_huge_pages_ = file.is_anonymous_memory();
  const bool is_mapped = stores_to_mapping_ || takes_huge_pages_;
  file.resize(size, is_mapped ? File::Space::sparse : File::Space::claimed);
  if (is_mapped) mapping_ = Mapping(file, Mapping::Access::write);
  if (stores_to_mapping_)
    populator_ = std::jthread([this, threads](const std::stop_token& stop) { populate_until(stop, threads); });
  if (!may_bypass_cache || file.is_in_memory()) return;
  Descriptor direct(::open(descriptor_path(::getpid(), file.fd()).c_str(), O_WRONLY | O_DIRECT | O_CLOEXEC));
  if (direct) direct_.emplace(std::move(direct), file.name());
}

void DenseFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  populator_.request_stop();
  if (takes_huge_pages_) mapping_.give_huge_pages(offset, bytes.size());
  if (!stores_to_mapping_ || !mapping_.try_store(offset, bytes)) file_->write_at(offset, bytes);
}

bool DenseFile::write_direct(std::uint64_t offset, std::span<const std::byte> bytes) const {
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  if (!direct_ || (offset | bytes.size() | address) % direct_alignment != 0) return false;
  try {
    direct_->write_at(offset, bytes);
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::invalid_argument) throw;
    return false;  // This file system wants a coarser alignment.
  }
}

void DenseFile::populate_until(const std::stop_token& stop, int threads) const {
  constexpr std::size_t step = std::size_t{4} << 20;
  const std::size_t size = mapping_.bytes().size();
  share_tasks(threads, (size + step - 1) / step, [&](std::size_t task, int) {
    if (stop.stop_requested()) return;
    if (takes_huge_pages_) mapping_.give_huge_pages(task * step, step);
    mapping_.give_pages(task * step, std::min(step, size - task * step));
  });
}

}  // namespace bsp::io
