#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <bsp/stream.hpp>

#include "bsp/transport/carrier.hpp"
#include "bsp/transport/inbox_memory.hpp"
#include "bsp/transport/link_board.hpp"
#include "bsp/transport/shared_memory.hpp"
#include "bsp/wire/frame.hpp"
#include "bsp/wire/protocol.hpp"
#include "io/compression/codec.hpp"

namespace bsp::transport {

struct Delivery {
  int from = 0;
  wire::Kind kind = wire::Kind::barrier;
  std::uint64_t step = 0;
  detail::Packet packet;
  /// How many frames it came in.
  std::uint32_t frames = 0;
};

/// One process's links to the others of its job. Packets of any size arrive once and in order, or a call throws
/// LinkError. Connections open at first use. One thread at a time may use it.
class Mesh {
 public:
  /// How often a waiting process looks for dropped connections.
  static constexpr std::chrono::milliseconds check_interval{50};

  struct Limits {
    /// A sender waits once this many of its bytes are unread on one link.
    std::uint64_t window_bytes = 0;
    /// Zero keeps every byte on the sockets.
    std::uint64_t shared_memory_bytes = 0;
    /// Received bytes past this many go to files in `scratch_dir`.
    std::uint64_t inbox_bytes = UINT64_MAX;
    std::filesystem::path scratch_dir;
    /// The codec for large packets between hosts, or null.
    const io::HadoopCodec* codec = nullptr;
  };

  Mesh(std::unique_ptr<Carrier> carrier, wire::Membership membership, int self)
      : carrier_(std::move(carrier)), roster_{.self = self, .membership = membership} {}
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;

  /// Returns where others reach this process, which runs on `host`.
  [[nodiscard]] wire::Address address(std::string host) const;
  /// Call it once, before any other use. The last address is the master's.
  void join(std::vector<wire::Address> addresses, const Limits& limits, std::vector<std::byte> link_secret = {});
  [[nodiscard]] const Roster& roster() const { return roster_; }
  [[nodiscard]] bool is_local(int other) const { return links_[other].is_local; }

  /// From now on, `board` shows the frames of each link and whose credit `send` waits for.
  void show_on(LinkBoard& board) { board_ = &board; }

  /// While it waits for credit it keeps receiving, so that two senders cannot deadlock. Returns the number of frames
  /// that the packet took.
  std::uint32_t send(int to, wire::Kind kind, std::uint64_t step, const detail::Packet& packet);

  /// The same for what `body` holds, which is emptied. A small packet then takes no allocation.
  std::uint32_t send(int to, wire::Kind kind, std::uint64_t step, Writer& body);
  /// Nothing if no packet is whole within the time.
  std::optional<Delivery> receive(std::chrono::milliseconds patience);
  Delivery receive();
  /// Like receive(), but the packet stays where it is, which spares a small call some moves. It may be taken from
  /// there, and then pop() must be the next call.
  Delivery* peek(std::chrono::milliseconds patience);
  void pop() {
    if (++next_ready_ != ready_.size()) return;
    ready_.clear();
    next_ready_ = 0;
  }

  /// Shared memory if the size is worth it and there is room, or else the heap.
  Buffer<std::byte> allocate(std::size_t size, SharedMemory::Pages pages = SharedMemory::Pages::huge);
  /// `packet` with its large parts moved to shared memory, so that several receivers share one copy.
  detail::Packet share(detail::Packet packet);

  /// Counts a packet that this process sends to itself against the inbox's budget.
  detail::Packet keep(detail::Packet packet) { return inbox_memory_.keep_own(std::move(packet)); }
  /// From now on it adds up the time in which it has nothing to do.
  void time_waiting() { waiting_.emplace(); }
  [[nodiscard]] std::chrono::steady_clock::duration time_waited() const {
    return waiting_.value_or(std::chrono::seconds(0));
  }
  [[nodiscard]] std::uint64_t bytes_spilled() const { return inbox_memory_.bytes_spilled(); }

 private:
  struct Link {
    std::uint32_t frames_sent = 0;
    std::uint32_t frames_received = 0;
    /// Those of the packet that is not yet whole.
    std::uint32_t frames_of_packet = 0;
    bool is_local = false;
    std::uint64_t bytes_in_flight = 0;
    std::uint64_t credit_owed = 0;
    Buffer<std::byte> assembly;
    std::size_t assembled = 0;
    std::vector<detail::Bytes> attachments;
  };

  std::uint32_t send_bytes(int to, wire::FrameHeader header, const detail::Bytes& bytes);
  void send_frame(int to, wire::FrameHeader header, std::span<const std::byte> small, const detail::Bytes& large = {});
  /// Sends `part` compressed and returns true, if that makes it smaller.
  bool send_packed(int to, wire::FrameHeader header, std::span<const std::byte> part);
  void take_credit(int to, std::uint64_t bytes);
  detail::Bytes share(const detail::Bytes& bytes);

  /// Handles one frame, or returns false if none comes within the time.
  bool pump(std::chrono::milliseconds patience);
  void handle(wire::FrameHeader& header, detail::Bytes& payload);
  void decompress(wire::FrameHeader& header, detail::Bytes& payload);
  /// Replaces a handle or a last piece by the bytes that it stands for. Returns false if more pieces must come.
  bool assemble(const wire::FrameHeader& header, detail::Bytes& payload);

  std::unique_ptr<Carrier> carrier_;
  Roster roster_;

  Limits limits_;
  SharedMemory shared_memory_{0};
  InboxMemory inbox_memory_;
  std::unique_ptr<io::Compressor> compressor_;
  LinkBoard* board_ = nullptr;
  std::vector<Link> links_;
  /// Whole packets, from `next_ready_` on.
  std::vector<Delivery> ready_;
  std::size_t next_ready_ = 0;
  HeapPool heap_;
  std::optional<std::chrono::steady_clock::duration> waiting_;
};

}  // namespace bsp::transport
