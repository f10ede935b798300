// A frame is one ZeroMQ message. Its first part holds the header, the tag if it is sealed, and a small payload. A large
// payload is a second part.
#include <algorithm>

#include "bsp/transport/carrier.hpp"
#include "bsp/transport/seal.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::transport {

namespace {

static_assert(Carrier::most_payload_bytes <= Socket::most_frame_bytes);

class SocketCarrier final : public FarCarrier {
 public:
  SocketCarrier(Network& network, const std::string& endpoint)
      : socket_(network, Socket::Guard::password),
        endpoint_(socket_.bind(endpoint)),
        tag_bytes_(network.has_key() ? sizeof(Seal::Tag) : 0) {}

  [[nodiscard]] wire::Address address() const override { return {.endpoint = endpoint_}; }

  void join(const Roster& roster) override {
    roster_ = &roster;
    links_.resize(roster.addresses.size());
  }

  void offer_places(const FindPlace& find_place) override { find_place_ = find_place; }

  bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
            const detail::Bytes& large) override {
    Link& link = links_[to];
    if (link.route.empty()) {
      link.route = std::to_string(to);
      socket_.connect(roster_->addresses[to].endpoint, link.route);
    }
    const auto header_bytes = std::as_bytes(std::span(&header, 1));
    head_.resize(sizeof header + tag_bytes_ + small.size());
    std::byte* const tag = io::copy_bytes(header_bytes, head_.data());
    if (tag_bytes_ == 0) {
      io::copy_bytes(small, tag);
      return socket_.send(link.route, head_, large);
    }
    if (!link.outgoing) link.outgoing.emplace(roster_->link_secret, roster_->self, to, Seal::Use::sealing);
    if (large.empty()) {
      io::copy_bytes(link.outgoing->seal(header_bytes, small, tag + tag_bytes_), tag);
      return socket_.send(link.route, head_);
    }
    Buffer<std::byte> sealed = detail::heap_buffer(large.size());
    io::copy_bytes(link.outgoing->seal(header_bytes, large, sealed.data()), tag);
    return socket_.send(link.route, head_, sealed.freeze());
  }

  std::optional<Frame> receive(std::chrono::milliseconds patience) override {
    while (auto message = socket_.receive(patience)) {
      const auto header = wire::parse_header(message->head);
      if (tag_bytes_ != 0) unseal(header, *message);
      if (!header) continue;
      const std::size_t start = sizeof *header + tag_bytes_;
      const std::size_t small = message->head.size() - start;
      return Frame{*header, small == 0 ? std::move(message->tail) : std::move(message->head).slice(start, small)};
    }
    return std::nullopt;
  }

  void wait(int descriptor, std::chrono::milliseconds patience) override {
    socket_.wait(std::span(&descriptor, 1), patience);
  }

  std::optional<int> dropped_link() override {
    const auto endpoint = socket_.dropped_connection();
    if (!endpoint) return std::nullopt;
    const auto& addresses = roster_->addresses;
    return static_cast<int>(std::ranges::find(addresses, *endpoint, &wire::Address::endpoint) - addresses.begin());
  }

  [[nodiscard]] bool is_receiving() const override { return socket_.is_receiving(); }

 private:
  struct Link {
    /// Empty until the first send.
    std::string route;
    std::optional<Seal> outgoing;
    std::optional<Seal> incoming;
  };

  /// Decrypts the payload into its place if it has one. Otherwise it stays in ZeroMQ's own buffer, which nothing else
  /// refers to yet.
  void unseal(const std::optional<wire::FrameHeader>& header, Socket::Frame& message) {
    constexpr std::size_t start = sizeof(wire::FrameHeader) + sizeof(Seal::Tag);
    if (!header || header->from >= links_.size() || message.head.size() < start)
      throw LinkError("a frame for " + roster_->name(roster_->self) + " was altered on its way");
    const int from = static_cast<int>(header->from);
    std::optional<Seal>& seal = links_[from].incoming;
    if (!seal) seal.emplace(roster_->link_secret, from, roster_->self, Seal::Use::opening);
    const std::span<const std::byte> head = message.head;
    Seal::Tag tag;
    io::copy_bytes(head.subspan(sizeof *header, tag.size()), tag.data());
    const bool is_large = head.size() == start && !message.tail.empty();
    const auto sealed = is_large ? std::span(message.tail) : head.subspan(start);
    std::byte* const place = is_large && find_place_ ? find_place_(*header, sealed.size()) : nullptr;
    if (!seal->open(head.first(sizeof *header), sealed, tag,
                    place != nullptr ? place : const_cast<std::byte*>(sealed.data())))
      roster_->fail(from, "a frame was altered, replayed or out of order");
    if (place != nullptr) message.tail = {nullptr, {place, sealed.size()}};
  }

  Socket socket_;
  std::string endpoint_;
  std::size_t tag_bytes_;
  const Roster* roster_ = nullptr;
  FindPlace find_place_;
  std::vector<Link> links_;
  std::vector<std::byte> head_;
};

}  // namespace

std::unique_ptr<FarCarrier> make_socket_carrier(Network& network, const std::string& endpoint) {
  return std::make_unique<SocketCarrier>(network, endpoint);
}

}  // namespace bsp::transport
