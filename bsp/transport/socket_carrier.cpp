#include <algorithm>

#include "bsp/transport/carrier.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::transport {

namespace {

static_assert(Carrier::most_payload_bytes <= Socket::most_frame_bytes);

class SocketCarrier final : public Carrier {
 public:
  SocketCarrier(Network& network, const std::string& endpoint) : socket_(network), endpoint_(socket_.bind(endpoint)) {}

  [[nodiscard]] std::string endpoint() const override { return endpoint_; }

  void join(const std::vector<wire::Address>& addresses) override {
    for (const wire::Address& address : addresses) links_.push_back({address.endpoint});
  }

  bool send(int to, const wire::FrameHeader& header, std::span<const std::byte> small,
            const detail::Bytes& large) override {
    Link& link = links_[to];
    if (link.route.empty()) {
      link.route = std::to_string(to);
      socket_.connect(link.endpoint, link.route);
    }
    head_.resize(sizeof header + small.size());
    io::copy_bytes(small, io::copy_bytes(std::as_bytes(std::span(&header, 1)), head_.data()));
    return socket_.send(link.route, head_, large);
  }

  std::optional<Frame> receive(std::chrono::milliseconds patience) override {
    while (auto frame = socket_.receive(patience)) {
      const auto header = wire::parse_header(frame->head);
      if (!header) continue;
      const std::size_t small = frame->head.size() - sizeof *header;
      return Frame{*header, small == 0 ? std::move(frame->tail) : std::move(frame->head).slice(sizeof *header, small)};
    }
    return std::nullopt;
  }

  std::optional<int> dropped_link() override {
    const auto endpoint = socket_.dropped_connection();
    if (!endpoint) return std::nullopt;
    return static_cast<int>(std::ranges::find(links_, *endpoint, &Link::endpoint) - links_.begin());
  }

 private:
  struct Link {
    std::string endpoint;
    /// Empty until the first send.
    std::string route{};
  };

  Socket socket_;
  std::string endpoint_;
  std::vector<Link> links_;
  std::vector<std::byte> head_;
};

}  // namespace

std::unique_ptr<Carrier> make_socket_carrier(Network& network, const std::string& endpoint) {
  return std::make_unique<SocketCarrier>(network, endpoint);
}

}  // namespace bsp::transport
