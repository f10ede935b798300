#include "io/shared_chunks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>

#include "io/workers.hpp"

namespace bsp::io {
namespace {

/// Holds a lock on some bytes of a file. It opens the file anew, so that the lock also keeps threads apart.
class RangeLock {
 public:
  RangeLock(const File& file, Range bytes)
      : file_(File::open_to_update(descriptor_path(::getpid(), file.fd()))), bytes_(bytes) {}
  RangeLock(const RangeLock&) = delete;
  RangeLock& operator=(const RangeLock&) = delete;
  ~RangeLock() { static_cast<void>(set(F_UNLCK, false)); }

  /// Returns false if another holds the lock. On a file system without locks it returns true, and two processes may
  /// then fill one chunk. Both write the same bytes.
  [[nodiscard]] bool take(bool waits) const { return set(F_WRLCK, waits); }

 private:
  [[nodiscard]] bool set(short type, bool waits) const {
    struct flock range{.l_type = type,
                       .l_whence = SEEK_SET,
                       .l_start = static_cast<off_t>(bytes_.begin),
                       .l_len = static_cast<off_t>(bytes_.size())};
    while (::fcntl(file_.fd(), waits ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
      if (errno != EINTR) return waits || (errno != EAGAIN && errno != EACCES);
    }
    return true;
  }

  File file_;
  Range bytes_;
};

}  // namespace

SharedChunks::SharedChunks(File file, std::uint64_t bytes, std::size_t chunks)
    : file_(std::move(file)), size_(bytes), is_in_memory_(file_.is_in_memory()) {
  file_.claim(size_, chunks + 1);
  mapping_ = Mapping(file_, Mapping::Access::write);
}

bool SharedChunks::has(Range chunks) const {
  while (!chunks.empty() && is_done(chunks.begin)) ++chunks.begin;
  return chunks.empty();
}

void SharedChunks::complete(std::span<const Range> runs, int threads, const std::function<void(Range)>& fill) const {
  std::vector<Range> open(runs.begin(), runs.end());
  // The first pass leaves out what others are filling, so that processes which need the same chunks share the work.
  for (const bool waits : {false, true}) {
    std::erase_if(open, [&](Range run) { return has(run); });
    run_tasks(threads, open.size(), [&](std::size_t task) {
      const RangeLock lock(file_, {size_ + open[task].begin, size_ + open[task].end});
      if (lock.take(waits)) fill_gaps(open[task], fill);
    });
  }
}

void SharedChunks::fill_gaps(Range run, const std::function<void(Range)>& fill) const {
  for (std::size_t first = run.begin; first < run.end; ++first) {
    Range gap{first, first};
    while (gap.end < run.end && !is_done(gap.end)) ++gap.end;
    if (gap.empty()) continue;
    fill(gap);
    mark(gap, true);
    first = gap.end - 1;
  }
}

void SharedChunks::claim(Range bytes) const {
  constexpr std::size_t least_for_huge_pages = std::size_t{512} << 10;
  if (bytes.empty()) return;
  if (is_in_memory_ && bytes.size() >= least_for_huge_pages) mapping_.give_huge_pages(bytes.begin, bytes.size());
  file_.claim(bytes.begin, bytes.size());
  populate(mapping_.writable().subspan(bytes.begin, bytes.size()));
}

void SharedChunks::drop(Range chunks, Range bytes) const {
  mark(chunks, false);
  file_.discard(bytes.begin, bytes.size());
}

bool SharedChunks::is_done(std::size_t chunk) const {
  return std::atomic_ref(mapping_.writable()[size_ + chunk]).load(std::memory_order_acquire) != std::byte{0};
}

void SharedChunks::mark(Range chunks, bool is_done) const {
  for (std::size_t chunk = chunks.begin; chunk < chunks.end; ++chunk)
    std::atomic_ref(mapping_.writable()[size_ + chunk]).store(std::byte{is_done}, std::memory_order_release);
}

}  // namespace bsp::io
