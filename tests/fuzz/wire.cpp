// Feeds the fuzzer's bytes to a peer as frames from a member of its job, and decodes them as each control message.
// Anything but a result or a std::runtime_error is a fault.
#include <fuzzer/FuzzedDataProvider.h>

#include "bsp/collective/meeting.hpp"
#include "bsp/wire/keeper_protocol.hpp"
#include "bsp/wire/mailbox.hpp"

namespace {

using namespace bsp;

constexpr wire::Membership membership{7, 0};

template <class... Messages>
void decode_as_each(std::span<const std::byte> bytes) {
  const auto decode = [&]<class Message>(const Message&) {
    try {
      detail::unpack<Message>(bytes);
    } catch (const Reader::DecodeError&) {  // NOLINT(bugprone-empty-catch): refusing is right
    }
  };
  (decode(Messages{}), ...);
}

/// Gives the fuzzer's frames, and then reports a dropped link.
class FuzzedCarrier final : public transport::Carrier {
 public:
  explicit FuzzedCarrier(FuzzedDataProvider& data) : data_(&data) {}

  [[nodiscard]] wire::Address address() const override { return {}; }
  void join(const transport::Roster& /*roster*/) override {}
  bool send(int /*to*/, const wire::FrameHeader& /*header*/, std::span<const std::byte> /*small*/,
            const detail::Bytes& /*large*/) override {
    return true;
  }

  std::optional<Frame> receive(std::chrono::milliseconds /*patience*/) override {
    if (data_->remaining_bytes() == 0) return std::nullopt;
    wire::FrameHeader header =
        wire::make_header(membership, 1, static_cast<wire::Kind>(data_->ConsumeIntegralInRange(0, 22)));
    // A handle names a process to open, which the fuzzer must not choose.
    header.form = data_->PickValueInArray(
        {wire::Form::whole, wire::Form::piece, wire::Form::packed_whole, wire::Form::packed_piece});
    header.sequence = sequence_++;
    header.step = data_->ConsumeIntegralInRange(0, 2);
    header.size = data_->ConsumeBool() ? data_->ConsumeIntegral<std::uint16_t>()
                                       : ~std::uint64_t{data_->ConsumeIntegral<std::uint16_t>()};
    return Frame{header, data_->ConsumeBytes<std::byte>(data_->ConsumeIntegral<std::uint8_t>())};
  }

  std::optional<int> dropped_link() override { return 1; }

 private:
  FuzzedDataProvider* data_;
  std::uint32_t sequence_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  wire::parse_header(bytes);
  decode_as_each<wire::JobSpec, wire::Failure, wire::Summary, wire::Heartbeat, wire::Arrival, wire::Order>(bytes);
  FuzzedDataProvider provider(data, size);
  transport::Mesh mesh(std::make_unique<FuzzedCarrier>(provider), membership, 0);
  mesh.join({{"", "a"}, {"", "b"}, {"", "master"}}, {.window_bytes = 1024, .codec = io::find_codec("lz4")});
  collective::Router router(mesh);
  transport::LinkBoard board(3);
  collective::Team team(router, board, {0, 1}, collective::Team::world_id, "world");
  collective::Meeting meeting(team);
  try {
    for (wire::Mailbox inbox;; inbox.clear()) {
      for (auto& [from, packet] : meeting.run(wire::Kind::messages)) inbox.add(from, std::move(packet));
    }
  } catch (const std::runtime_error&) {
    return 0;
  }
}
