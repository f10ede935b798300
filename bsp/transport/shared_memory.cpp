#include "bsp/transport/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>

#include "io/mapping.hpp"

namespace bsp::transport {
namespace {

/// Each segment costs its owner a descriptor.
constexpr std::size_t most_segments = 128;

struct SegmentHeader {
  std::atomic<std::int64_t> users;
  /// The owner has let go of it, so a cached mapping only wastes memory.
  std::atomic<bool> retired;
  std::uint64_t serial;
};

static_assert(std::atomic<std::int64_t>::is_always_lock_free);

std::size_t header_bytes() { return static_cast<std::size_t>(::getpagesize()); }

/// Rounds up by an eighth at most, so that arrays of nearly one size share segments.
std::size_t capacity_for(std::size_t size) {
  const std::size_t step = std::max(std::bit_floor(size) / 8, header_bytes());
  return (size + step - 1) / step * step;
}

}  // namespace

/// Its header comes last, so that its data can lie in huge pages.
class Segment {
 public:
  Segment(const io::File& file, const SegmentHandle& identity, io::Mapping::Access access)
      : identity_(identity),
        header_(file, file.size() - header_bytes(), header_bytes(), io::Mapping::Access::write),
        data_(file, 0, file.size() - header_bytes(), access) {}

  void keep_open(io::File file) { file_ = std::move(file); }
  [[nodiscard]] SegmentHeader& header() const { return *reinterpret_cast<SegmentHeader*>(header_.writable().data()); }
  [[nodiscard]] std::span<std::byte> data() const { return data_.writable(); }
  [[nodiscard]] const SegmentHandle& identity() const { return identity_; }
  [[nodiscard]] bool idle() const { return header().users == 0; }

  /// Only its owner knows this.
  SharedMemory::Pages pages = SharedMemory::Pages::huge;

 private:
  SegmentHandle identity_;
  io::Mapping header_;
  io::Mapping data_;
  std::optional<io::File> file_;
};

namespace {

/// One counted use of a segment. The count was raised before the lease was made.
struct Lease final : detail::Storage {
  explicit Lease(std::shared_ptr<Segment> leased) : segment(std::move(leased)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() override { --segment->header().users; }
  [[nodiscard]] std::shared_ptr<const void> pool() const override { return segment; }

  std::shared_ptr<Segment> segment;
};

const Lease* lease_of(const detail::Bytes& bytes) { return dynamic_cast<const Lease*>(bytes.storage().get()); }

std::shared_ptr<Segment> create_segment(std::size_t capacity, std::uint64_t serial, SharedMemory::Pages pages) {
  io::File file(io::Descriptor(::memfd_create("bsp-segment", MFD_CLOEXEC)), "shared memory");
  const auto size = static_cast<off_t>(capacity + header_bytes());
  if (file.fd() < 0 || ::ftruncate(file.fd(), size) != 0) return nullptr;
  auto segment =
      std::make_shared<Segment>(file, SegmentHandle{::getpid(), file.fd(), serial}, io::Mapping::Access::write);
  segment->pages = pages;
  if (pages == SharedMemory::Pages::huge) io::populate_in_huge_pages(segment->data());
  // Claiming the pages now turns a shortage into a fallback, where a later fault would be SIGBUS.
  if (::fallocate(file.fd(), 0, 0, size) != 0) return nullptr;
  segment->header().serial = serial;
  segment->keep_open(std::move(file));
  return segment;
}

}  // namespace

std::optional<Buffer<std::byte>> SharedMemory::allocate(std::size_t size, Pages pages) {
  std::shared_ptr<Segment> chosen;
  for (const auto& segment : own_) {
    const std::size_t capacity = segment->data().size();
    const bool serves = capacity >= size && segment->pages == pages && segment->idle();
    if (serves && (!chosen || capacity < chosen->data().size())) chosen = segment;
  }
  if (!chosen) {
    if (size > limit_bytes_ || !make_room(capacity_for(size), pages)) return std::nullopt;
    chosen = create_segment(capacity_for(size), next_serial_++, pages);
    if (!chosen) return std::nullopt;
    pooled_bytes_ += chosen->data().size();
    own_.push_back(chosen);
  }
  ++chosen->header().users;
  return Buffer<std::byte>(std::make_shared<Lease>(chosen), chosen->data().first(size));
}

bool SharedMemory::make_room(std::size_t capacity, Pages pages) {
  // No idle segment was large enough, so arrays have grown: the small ones would only pile up.
  std::erase_if(own_, [&](const std::shared_ptr<Segment>& segment) {
    const bool crowded = pooled_bytes_ + capacity > limit_bytes_ || own_.size() >= most_segments;
    const bool is_outgrown = segment->pages == pages && segment->data().size() >= capacity / 4;
    if (!segment->idle() || (!crowded && !is_outgrown)) return false;
    segment->header().retired = true;
    pooled_bytes_ -= segment->data().size();
    ::madvise(segment->data().data(), segment->data().size(), MADV_REMOVE);  // Others may still have it mapped.
    return true;
  });
  return pooled_bytes_ + capacity <= limit_bytes_ && own_.size() < most_segments;
}

bool SharedMemory::holds(const detail::Bytes& bytes) { return lease_of(bytes) != nullptr; }

void SharedMemory::page_out(const detail::Bytes& bytes) {
  if (const Lease* lease = lease_of(bytes))
    ::madvise(lease->segment->data().data(), lease->segment->data().size(), MADV_DONTNEED);
}

std::optional<SegmentHandle> SharedMemory::lend(const detail::Bytes& bytes) {
  const Lease* lease = lease_of(bytes);
  if (lease == nullptr) return std::nullopt;
  ++lease->segment->header().users;
  SegmentHandle handle = lease->segment->identity();
  handle.offset = static_cast<std::uint64_t>(bytes.data() - lease->segment->data().data());
  handle.size = bytes.size();
  return handle;
}

detail::Bytes SharedMemory::adopt(const SegmentHandle& handle) {
  auto known = adopted_.find({handle.owner_pid, handle.serial});
  if (known == adopted_.end()) {
    std::erase_if(adopted_, [](const auto& entry) { return entry.second->header().retired.load(); });
    const auto path = io::descriptor_path(handle.owner_pid, handle.fd);
    const io::File file(io::Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)), path);
    if (file.fd() < 0)
      io::throw_errno("cannot open its shared memory (-D bsp.transport.shared.arrays=false avoids it)");
    if (file.size() <= header_bytes()) throw std::runtime_error("a handle names no segment");
    auto segment = std::make_shared<Segment>(file, handle, io::Mapping::Access::read);
    if (segment->header().serial != handle.serial) throw std::runtime_error("a handle names another segment");
    known = adopted_.emplace(std::pair(handle.owner_pid, handle.serial), std::move(segment)).first;
  }
  const auto data = known->second->data();
  if (handle.offset > data.size() || handle.size > data.size() - handle.offset) {
    throw std::runtime_error("a handle lies outside its segment");
  }
  return {std::make_shared<Lease>(known->second), data.subspan(handle.offset, handle.size)};
}

}  // namespace bsp::transport
