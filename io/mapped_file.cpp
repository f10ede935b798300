#include "io/mapped_file.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include <bsp/io/error.hpp>

#include "io/store/mirror.hpp"

namespace bsp::io {
namespace {

/// For a signal handler to search. Past this many, a file goes unnamed.
std::array<std::atomic<const MappedFile*>, 1024> mapped_files;

}  // namespace

MappedFile::MappedFile(std::shared_ptr<const Mirror> mirror, std::size_t object, std::filesystem::path name)
    : path(std::move(name)),
      mirror_(std::move(mirror)),
      object_(object),
      place_(mirror_->place(object)),
      is_whole_(false) {}

MappedFile::MappedFile(const File& file, std::filesystem::path name)
    : path(std::move(name)), mapping_(file), place_(mapping_.bytes()), is_whole_(true) {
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
    if (file != nullptr && address >= file->place_.data() && address < file->place_.data() + file->size()) {
      return file->path.c_str();
    }
  }
  return nullptr;
}

std::span<const std::byte> MappedFile::bytes(std::uint64_t offset, std::uint64_t count) const {
  static_cast<void>(fetch({offset, offset + count}, Keep::for_good));
  return place_.subspan(offset, count);
}

std::string_view MappedFile::start() const { return text_of(bytes(0, std::min(size(), std::size_t{64} << 10))); }

Lease MappedFile::fetch(std::span<const Range> ranges, Keep keep) const {
  for (const Range range : ranges) {
    if (range.begin > range.end || range.end > size())
      throw InputError(path, fmt::format("is cut short: it ends at byte {}, before {} bytes at {}", size(),
                                         range.size(), range.begin));
  }
  return is_whole_ ? nullptr : mirror_->fetch(object_, ranges, keep);
}

std::optional<std::uint64_t> MappedFile::cache_limit() const { return mirror_ ? mirror_->limit() : std::nullopt; }

std::span<const std::byte> MappedFile::fetch_all() const {
  bytes(0, size());
  is_whole_ = true;
  return place_;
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
