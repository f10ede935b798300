#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "bsp/os/resources.hpp"
#include "bsp/transport/carrier.hpp"
#include "bsp/transport/ring.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::transport {

namespace {

using namespace std::chrono_literals;

static_assert(3 * (Carrier::most_payload_bytes + sizeof(wire::FrameHeader)) < Ring::capacity);

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

class RingCarrier final : public Carrier {
 public:
  explicit RingCarrier(Role role) : role_(role) {}

  [[nodiscard]] std::string endpoint() const override { return io::descriptor_path(::getpid(), file_.fd()); }

  void join(const std::vector<wire::Address>& addresses) override {
    for (const wire::Address& address : addresses) links_.push_back({address.endpoint});
    // A peer that spins for another on the same core only delays it.
    has_own_core_ = role_ == Role::peer && std::ssize(addresses) - 1 <= os::usable_resources().cores;
  }

  bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
            const detail::Bytes& large) override {
    Link& link = links_[to];
    if (!link.ring) {
      const io::File file(io::Descriptor(::open(link.path.c_str(), O_RDWR | O_CLOEXEC)), link.path);
      if (file.fd() < 0) return false;
      link.ring.emplace(file);
    }
    const std::span<const std::byte> payload = large.empty() ? small : large;
    if (role_ == Role::master) {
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
    if (patience > 0ms && !arrives_soon()) own_.sleep(unsent_.empty() ? patience : 1ms);
    return take();
  }

  /// Shared memory cannot drop, and the master sees a death for itself.
  std::optional<int> dropped_link() override { return std::nullopt; }

 private:
  struct Link {
    std::string path;
    std::optional<Ring> ring{};
  };

  static bool push(Link& link, const wire::FrameHeader& header, std::span<const std::byte> payload) {
    return link.ring->try_push(std::as_bytes(std::span(&header, 1)), payload);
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
    const int yields = role_ == Role::peer ? 16 : 0;
    for (int turn = 0; turn < spins + yields; ++turn) {
      if (!own_.front().empty()) return true;
      turn < spins ? relax() : static_cast<void>(::sched_yield());
    }
    return !own_.front().empty();
  }

  std::optional<Frame> take() {
    const auto record = own_.front();
    if (record.empty()) return std::nullopt;
    std::optional<Frame> frame;
    if (const auto header = wire::parse_header(record)) {
      Buffer<std::byte> payload = detail::heap_buffer(record.size() - sizeof *header);
      io::copy_bytes(record.subspan(sizeof *header), payload.data());
      frame.emplace(*header, payload.freeze());
    }
    own_.pop();
    return frame;
  }

  Role role_;
  bool has_own_core_ = false;
  io::File file_ = Ring::create();
  Ring own_{file_};
  std::vector<Link> links_;
  /// What was taken off the ring to make room in it.
  std::deque<Frame> taken_;
  std::map<int, std::deque<Frame>> unsent_;
};

}  // namespace

std::unique_ptr<Carrier> make_ring_carrier(Role role) { return std::make_unique<RingCarrier>(role); }

}  // namespace bsp::transport
