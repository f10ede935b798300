#include <thread>

#include "bsp/transport/mesh.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::transport {
namespace {

using namespace support;
using wire::Kind;

constexpr wire::Membership membership{1234, 0};
constexpr std::size_t megabyte = std::size_t{1} << 20;

class MeshPair : public ::testing::Test {
 protected:
  void join(const Mesh::Limits& limits) {
    for (Mesh* mesh : {&first, &second}) mesh->join({first.address("here"), second.address("here")}, limits);
  }

  static detail::Packet packet(std::size_t size) { return {std::vector<std::byte>(size), {}}; }

  Network network;
  Mesh first{make_socket_carrier(network, "ipc://" + (directory() / "0").string()), membership, 0};
  Mesh second{make_socket_carrier(network, "ipc://" + (directory() / "1").string()), membership, 1};
};

TEST_F(MeshPair, ASenderNeverGetsFurtherAheadThanItsWindow) {
  join({.window_bytes = megabyte});
  std::atomic<int> sent = 0;
  const std::jthread sender([&] {
    for (; sent < 200; ++sent) first.send(1, Kind::messages, 0, packet(megabyte / 8));
  });
  for (int received = 1; received <= 200; ++received) {
    second.receive();
    EXPECT_LE(sent, received + 8);
  }
}

TEST_F(MeshPair, AllocatedMemoryCrossesWithNoCopyAndIsReusedOnceDropped) {
  join({.window_bytes = 8 * megabyte, .shared_memory_bytes = 8 * megabyte});
  Buffer<std::byte> buffer = first.allocate(megabyte);
  std::byte* memory = buffer.data();
  first.send(1, Kind::messages, 0, {buffer.freeze(), {}});
  std::optional<Delivery> delivery = second.receive();
  *memory = std::byte{42};
  EXPECT_EQ(delivery->packet.body[0], std::byte{42});
  EXPECT_NE(first.allocate(megabyte).data(), memory);
  delivery.reset();
  EXPECT_EQ(first.allocate(megabyte).data(), memory);
}

TEST_F(MeshPair, TheSocketTakesWhatSharedMemoryCannot) {
  join({.window_bytes = 8 * megabyte, .shared_memory_bytes = megabyte});
  first.send(1, Kind::messages, 0, {first.allocate(2 * megabyte).freeze(), {}});
  const Delivery delivery = second.receive();
  EXPECT_EQ(delivery.packet.body.size(), 2 * megabyte);
  EXPECT_FALSE(SharedMemory::holds(delivery.packet.body));
}

TEST_F(MeshPair, StrayFramesAreDroppedAndALostOneIsNoticed) {
  join({.window_bytes = megabyte});
  Socket stranger(network);
  stranger.connect(second.address("here").endpoint, "target");
  const auto send = [&](wire::Membership claimed, int from, std::uint32_t sequence, std::uint64_t step) {
    wire::FrameHeader header = wire::make_header(claimed, from, Kind::messages);
    header.sequence = sequence;
    header.step = step;
    stranger.send("target", std::as_bytes(std::span(&header, 1)));
  };
  stranger.send("target", std::vector<std::byte>(7));
  send({999, 0}, 0, 0, 1);
  send({1234, 1}, 0, 0, 2);
  send(membership, 2, 0, 3);
  send(membership, 0, 0, 4);
  send(membership, 0, 2, 5);
  EXPECT_EQ(second.receive().step, 4);
  EXPECT_THAT([&] { second.receive(); }, refuses<LinkError>("a frame was lost"));
}

}  // namespace
}  // namespace bsp::transport
