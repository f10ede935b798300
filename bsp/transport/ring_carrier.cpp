#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>

#include "bsp/transport/carrier.hpp"
#include "bsp/transport/ring.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::transport {

namespace {

using namespace std::chrono_literals;

static_assert(3 * (Carrier::most_payload_bytes + sizeof(wire::FrameHeader)) < Ring::capacity);

/// What a ring needs of a frame's header, since only the processes of one attempt can reach it. With this one, the
/// frame of a small collective fits in one cache line.
struct RecordHeader {
  wire::Kind kind;
  wire::Form form;
  std::uint16_t from;
  std::uint32_t sequence;
  std::uint64_t step;
  std::uint64_t size;
};

/// Holds a small payload, and is used again once nobody refers to that.
struct SmallPayload final : detail::Storage {
  alignas(std::max_align_t) std::array<std::byte, 128> bytes;
};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// A pipe that wakes a reader who sleeps on sockets too, and so cannot sleep on its ring's futex.
class Doorbell {
 public:
  Doorbell() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) io::throw_errno("cannot make a pipe");
    reading_ = io::Descriptor(ends[0]);
    writing_ = io::Descriptor(ends[1]);
  }

  [[nodiscard]] int fd() const { return reading_.get(); }
  void silence() const {
    std::array<char, 64> rung{};
    [[maybe_unused]] const auto ignored = ::read(fd(), rung.data(), rung.size());
  }
  /// A failure means that the pipe is full, and then the reader wakes anyway.
  static void ring(const io::Descriptor& bell) { [[maybe_unused]] const auto ignored = ::write(bell.get(), "", 1); }

 private:
  io::Descriptor reading_;
  /// A pipe without a writer would always look readable.
  io::Descriptor writing_;
};

class RingCarrier final : public Carrier {
 public:
  explicit RingCarrier(std::unique_ptr<FarCarrier> far) : far_(std::move(far)) {
    if (far_) doorbell_.emplace();
  }

  [[nodiscard]] wire::Address address() const override {
    wire::Address address = far_ ? far_->address() : wire::Address{};
    address.ring = io::descriptor_path(::getpid(), file_.fd());
    if (doorbell_) address.doorbell = io::descriptor_path(::getpid(), doorbell_->fd());
    return address;
  }

  void join(const Roster& roster) override {
    roster_ = &roster;
    is_master_ = roster.self + 1 == std::ssize(roster.addresses);
    has_own_core_ = roster.has_own_core();
    links_.resize(roster.addresses.size());
    for (int other = 0; other < std::ssize(links_); ++other)
      links_[other].is_far = far_ && (roster.addresses[other].ring.empty() || !roster.is_local(other));
    if (far_) far_->join(roster);
  }

  void offer_places(const FindPlace& find_place) override {
    if (far_) far_->offer_places(find_place);
  }

  bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
            const detail::Bytes& large) override {
    Link& link = links_[to];
    if (link.is_far) return far_->send(to, header, small, large);
    if (!link.ring && !open(link, roster_->addresses[to])) return false;
    const std::span<const std::byte> payload = large.empty() ? small : large;
    if (is_master_) {
      // The master must never wait for a peer, which may be dead. What it sends is small.
      unsent_[to].push_back({header, detail::Bytes::copy_of(payload)});
      push_unsent();
      return true;
    }
    for (int tries = 0; !push(link, header, payload); ++tries) {
      while (auto frame = take()) taken_.push_back(*std::move(frame));  // The other may be waiting for room here.
      tries < 100 ? static_cast<void>(::sched_yield()) : own_.sleep(200us);
    }
    return true;
  }

  std::optional<Frame> receive(std::chrono::milliseconds patience) override {
    if (!unsent_.empty()) push_unsent();
    if (!taken_.empty()) {
      Frame frame = std::move(taken_.front());
      taken_.pop_front();
      return frame;
    }
    if (far_) return receive_from_either(patience);
    if (patience > 0ms && !arrives_soon()) own_.sleep(unsent_.empty() ? patience : 1ms);
    return take();
  }

  /// Shared memory cannot drop, and the master sees a death for itself.
  std::optional<int> dropped_link() override { return far_ ? far_->dropped_link() : std::nullopt; }
  [[nodiscard]] bool is_receiving() const override { return far_ && far_->is_receiving(); }

 private:
  struct Link {
    bool is_far = false;
    std::optional<Ring> ring;
    io::Descriptor doorbell;
  };

  static bool open(Link& link, const wire::Address& address) {
    const io::File file(io::Descriptor(::open(address.ring.c_str(), O_RDWR | O_CLOEXEC)), address.ring);
    if (file.fd() < 0) return false;
    if (!address.doorbell.empty()) {
      // Holding the reading end too means that a write never raises SIGPIPE.
      link.doorbell = io::Descriptor(::open(address.doorbell.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
      if (!link.doorbell) return false;
    }
    link.ring.emplace(file);
    return true;
  }

  static bool push(Link& link, const wire::FrameHeader& header, std::span<const std::byte> payload) {
    Ring& ring = *link.ring;  // NOLINT(bugprone-unchecked-optional-access): send() has opened it
    const RecordHeader brief{header.kind,     header.form, static_cast<std::uint16_t>(header.from),
                             header.sequence, header.step, header.size};
    if (!ring.try_push(std::as_bytes(std::span(&brief, 1)), payload)) return false;
    if (ring.claim_sleeper()) link.doorbell ? Doorbell::ring(link.doorbell) : ring.wake();
    return true;
  }

  void push_unsent() {
    for (auto& [to, frames] : unsent_) {
      while (!frames.empty() && push(links_[to], frames.front().header, frames.front().payload)) frames.pop_front();
    }
    std::erase_if(unsent_, [](const auto& entry) { return entry.second.empty(); });
  }

  /// Waits for about as long as sleeping and waking would take.
  bool arrives_soon() {
    const int spins = has_own_core_ ? 1000 : 0;
    const int yields = is_master_ ? 0 : 16;
    for (int turn = 0; turn < spins + yields; ++turn) {
      if (!own_.front().empty()) return true;
      turn < spins ? relax() : static_cast<void>(::sched_yield());
    }
    return !own_.front().empty();
  }

  std::optional<Frame> receive_from_either(std::chrono::milliseconds patience) {
    const int yields = has_own_core_ ? 100 : 16;
    for (int turn = 0; turn <= yields; ++turn) {
      if (auto frame = take_from_either(); frame || patience == 0ms) return frame;
      ::sched_yield();
    }
    own_.sleep_in([&] {
      far_->wait(doorbell_->fd(), patience);
      doorbell_->silence();
    });
    return take_from_either();
  }

  std::optional<Frame> take_from_either() {
    auto frame = take();
    return frame ? frame : far_->receive({});
  }

  std::optional<Frame> take() {
    const auto record = own_.front();
    if (record.empty()) return std::nullopt;
    RecordHeader brief{};
    if (record.size() < sizeof brief) throw LinkError("a ring in shared memory is corrupt");
    std::memcpy(&brief, record.data(), sizeof brief);
    std::optional<Frame> frame(std::in_place, wire::make_header(roster_->membership, brief.from, brief.kind),
                               copy_of(record.subspan(sizeof brief)));
    frame->header.form = brief.form;
    frame->header.sequence = brief.sequence;
    frame->header.step = brief.step;
    frame->header.size = brief.size;
    own_.pop();
    return frame;
  }

  detail::Bytes copy_of(std::span<const std::byte> payload) {
    if (payload.size() <= small_->bytes.size()) {
      if (small_.use_count() != 1) small_ = std::make_shared_for_overwrite<SmallPayload>();
      // Taking the reference first orders the write after the reads of any thread that has just let go of its own.
      detail::Bytes copy(small_, std::span(small_->bytes).first(payload.size()));
      io::copy_bytes(payload, small_->bytes.data());
      return copy;
    }
    Buffer<std::byte> copy = detail::heap_buffer(payload.size());
    io::copy_bytes(payload, copy.data());
    return copy.freeze();
  }

  std::unique_ptr<FarCarrier> far_;
  std::optional<Doorbell> doorbell_;
  const Roster* roster_ = nullptr;
  bool is_master_ = false;
  bool has_own_core_ = false;
  io::File file_ = Ring::create();
  Ring own_{file_};
  std::vector<Link> links_;
  std::shared_ptr<SmallPayload> small_ = std::make_shared<SmallPayload>();
  /// What was taken off the ring to make room in it.
  std::deque<Frame> taken_;
  std::map<int, std::deque<Frame>> unsent_;
};

}  // namespace

std::unique_ptr<Carrier> make_ring_carrier(std::unique_ptr<FarCarrier> far) {
  return std::make_unique<RingCarrier>(std::move(far));
}

}  // namespace bsp::transport
