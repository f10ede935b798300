#include "io/shared_chunks.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "io/workers.hpp"

namespace bsp::io {
namespace {

// A chunk's word has the number of its leases in the low bits, then two flags, and in the high half the time of its
// last use. Leases of a process that has died stay, which only keeps their chunks.
constexpr std::uint64_t is_kept = std::uint64_t{1} << 30;
constexpr std::uint64_t is_done = std::uint64_t{1} << 31;
constexpr unsigned time_shift = 32;
constexpr std::uint64_t without_time = (std::uint64_t{1} << time_shift) - 1;

bool can_go(std::uint64_t state) { return (state & without_time) == is_done; }

/// Sets the time and some flags, and adds leases, in one step.
void touch(std::atomic_ref<std::uint64_t> state, std::uint64_t time, std::uint64_t flags, std::uint64_t leases) {
  std::uint64_t seen = state;
  while (!state.compare_exchange_weak(seen, time << time_shift | (((seen & without_time) | flags) + leases))) {
  }
}

std::uint64_t offset_of_words(std::uint64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

/// Holds a lock on some chunks, as one on the bytes of the file that have their numbers. It opens the file anew, so
/// that the lock also keeps threads apart.
class RangeLock {
 public:
  RangeLock(const File& file, Range bytes)
      : file_(File::open_to_update(descriptor_path(::getpid(), file.fd()))), bytes_(bytes) {}
  RangeLock(const RangeLock&) = delete;
  RangeLock& operator=(const RangeLock&) = delete;
  ~RangeLock() { static_cast<void>(set(F_UNLCK, false)); }

  /// Returns false if another holds the lock. On a file system without locks it returns true, and two processes may
  /// then fill one chunk. Both write the same bytes.
  [[nodiscard]] bool take(bool waits) const { return set(F_WRLCK, waits) || (errno != EAGAIN && errno != EACCES); }
  /// Returns false on such a file system too.
  [[nodiscard]] bool take_only_if_real() const { return set(F_WRLCK, false); }

 private:
  [[nodiscard]] bool set(short type, bool waits) const {
    struct flock range{.l_type = type,
                       .l_whence = SEEK_SET,
                       .l_start = static_cast<off_t>(bytes_.begin),
                       .l_len = static_cast<off_t>(bytes_.size())};
    while (::fcntl(file_.fd(), waits ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
      if (errno != EINTR) return false;
    }
    return true;
  }

  File file_;
  Range bytes_;
};

}  // namespace

class SharedChunks::Hold {
 public:
  Hold(const SharedChunks& owner, std::vector<Range> runs, bool evicts)
      : owner_(&owner), runs_(std::move(runs)), evicts_(evicts) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

  ~Hold() {
    for (const Range run : runs_) {
      for (std::size_t chunk = run.begin; chunk < run.end; ++chunk) --owner_->state(chunk);
      try {
        // The chunks at both ends may hold bytes that a neighbour is about to need.
        if (evicts_ && run.size() > 2) owner_->evict({run.begin + 1, run.end - 1});
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the chunks then stay, which does no harm
      }
    }
  }

 private:
  const SharedChunks* owner_;
  std::vector<Range> runs_;
  bool evicts_;
};

SharedChunks::SharedChunks(File file, std::uint64_t bytes, std::size_t chunks, Places places, std::uint64_t most_bytes)
    : file_(std::move(file)),
      size_(bytes),
      chunks_(chunks),
      places_(std::move(places)),
      is_in_memory_(file_.is_in_memory()) {
  file_.claim(offset_of_words(size_), (chunks + 2) * sizeof(std::uint64_t));
  mapping_ = Mapping(file_, Mapping::Access::write);
  // A file in anonymous memory has been counted against the job's budget as a whole.
  if (!places_ || file_.is_anonymous_memory()) return;
  if (struct statvfs disk{}; most_bytes == 0 && ::fstatvfs(file_.fd(), &disk) == 0)
    most_bytes = (disk.f_bavail * disk.f_frsize + bytes_taken()) / 3;
  if (most_bytes < size_) limit_ = most_bytes;
}

std::atomic_ref<std::uint64_t> SharedChunks::word(std::size_t number) const {
  return std::atomic_ref(reinterpret_cast<std::uint64_t*>(&mapping_.writable()[offset_of_words(size_)])[number]);
}

bool SharedChunks::has(Range chunks) const {
  while (!chunks.empty() && (state(chunks.begin) & is_done) != 0) ++chunks.begin;
  return chunks.empty();
}

Lease SharedChunks::hold(std::vector<Range> runs, Keep keep) const {
  const std::uint64_t now = clock();
  for (const Range run : runs) {
    for (std::size_t chunk = run.begin; chunk < run.end; ++chunk) {
      if (keep != Keep::for_good) touch(state(chunk), now, 0, 1);
      if (keep == Keep::for_good && (state(chunk) & is_kept) == 0) touch(state(chunk), now, is_kept, 0);
    }
  }
  if (keep == Keep::for_good) return nullptr;
  return std::make_shared<Hold>(*this, std::move(runs), keep == Keep::until_decoded);
}

void SharedChunks::complete(std::span<const Range> runs, int threads, const std::function<void(Range)>& fill) const {
  std::vector<Range> open(runs.begin(), runs.end());
  // The first pass leaves out what others are filling, so that processes which need the same chunks share the work.
  for (const bool waits : {false, true}) {
    std::erase_if(open, [&](Range run) { return run.empty() || has(run); });
    run_tasks(threads, open.size(), [&](std::size_t task) {
      const RangeLock lock(file_, open[task]);
      if (lock.take(waits)) fill_gaps(std::exchange(open[task], {}), fill);
    });
  }
}

void SharedChunks::fill_gaps(Range run, const std::function<void(Range)>& fill) const {
  for (std::size_t first = run.begin; first < run.end; ++first) {
    Range gap{first, first};
    while (gap.end < run.end && !has({gap.end, gap.end + 1})) ++gap.end;
    if (gap.empty()) continue;
    const std::uint64_t bytes = bytes_in(gap);
    // The bytes count from now on, so that fills which run side by side make room for each other.
    bytes_taken() += bytes;
    try {
      make_room();
      fill(gap);
    } catch (...) {
      bytes_taken() -= bytes;
      throw;
    }
    const std::uint64_t now = ++clock();
    for (std::size_t chunk = gap.begin; chunk < gap.end; ++chunk) touch(state(chunk), now, is_done, 0);
    first = gap.end - 1;
  }
}

std::uint64_t SharedChunks::bytes_in(Range chunks) const {
  std::uint64_t bytes = 0;
  for (std::size_t chunk = chunks.begin; places_ && chunk < chunks.end; ++chunk) {
    for (const Range place : places_(chunk)) bytes += place.size();
  }
  return bytes;
}

/// Finding the oldest chunks takes a pass over all, so a quarter of the limit is freed at a time. What readers hold
/// stays, even past the limit.
void SharedChunks::make_room() const {
  if (!limit_ || bytes_taken() <= *limit_) return;
  std::vector<std::pair<std::uint64_t, std::size_t>> by_age;
  for (std::size_t chunk = 0; chunk < chunks_; ++chunk) {
    if (const std::uint64_t seen = state(chunk); can_go(seen)) by_age.emplace_back(seen >> time_shift, chunk);
  }
  std::ranges::sort(by_age);
  constexpr std::size_t longest_run = 64;
  for (auto next = by_age.begin(); next != by_age.end() && bytes_taken() > *limit_ / 4 * 3;) {
    const auto [time, first] = *next;
    Range run{first, first};
    for (; next != by_age.end() && *next == std::pair(time, run.end) && run.size() < longest_run; ++next) ++run.end;
    evict(run);
  }
}

void SharedChunks::evict(Range chunks) const {
  // Whoever wants one of these chunks next has to wait for the lock, and so cannot fill it before it has been freed.
  const RangeLock lock(file_, chunks);
  if (!lock.take_only_if_real()) return;
  std::vector<Range> freed;
  for (std::size_t chunk = chunks.begin; chunk < chunks.end; ++chunk) {
    if (std::uint64_t seen = state(chunk); !can_go(seen) || !state(chunk).compare_exchange_strong(seen, 0)) continue;
    std::ranges::copy(places_(chunk), std::back_inserter(freed));
  }
  for (const Range place : joined(std::move(freed))) {
    file_.discard(place.begin, place.size());
    bytes_taken() -= place.size();
  }
}

void SharedChunks::claim(Range bytes) const {
  constexpr std::size_t least_for_huge_pages = std::size_t{512} << 10;
  if (bytes.empty()) return;
  // A huge page reaches past the ends of a chunk, where a limit would not count it.
  if (is_in_memory_ && !limit_ && bytes.size() >= least_for_huge_pages)
    mapping_.give_huge_pages(bytes.begin, bytes.size());
  file_.claim(bytes.begin, bytes.size());
  populate(mapping_.writable().subspan(bytes.begin, bytes.size()));
}

}  // namespace bsp::io
