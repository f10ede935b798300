// The header of every frame between the processes of a job.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

namespace bsp::wire {

inline constexpr std::uint16_t protocol_version = 1;

/// What all processes of one attempt know, and no others do. A frame that lacks it is dropped.
struct Membership {
  std::uint64_t token = 0;
  std::uint32_t attempt = 0;
};

enum class Kind : std::uint8_t {
  // Between peers.
  barrier,
  messages,
  collective,
  // In a fold that the members share out, for the totals so far and for the final ones.
  partial,
  result,
  // From a peer to the master's collector.
  output,
  report,
  end,
  // A part is on disk, or in reply that all are.
  checkpoint,
  // Inside the transport.
  attachment,
  credit,
  // Between a peer's control thread and the master.
  hello,
  start,
  heartbeat,
  failure,
  leave,
  // Between a keeper and the master.
  keeper_arrival,
  keeper_order,
  keeper_output,
  keeper_check,
  keeper_signal,
  // Between a peer and the master's server of files.
  file,
};

/// How a frame carries its payload.
enum class Form : std::uint8_t {
  whole,
  /// One of several consecutive pieces; `size` is that of them all.
  piece,
  /// A handle to shared memory.
  handle,
  /// `whole` and `piece`, compressed.
  packed_whole,
  packed_piece,
};

struct FrameHeader {
  std::uint16_t version = protocol_version;
  Kind kind = Kind::barrier;
  Form form = Form::whole;
  std::uint32_t attempt = 0;
  std::uint64_t token = 0;
  std::uint32_t from = 0;
  /// Counts the frames of one link, so that a lost one is noticed.
  std::uint32_t sequence = 0;
  /// Between peers this is the group that the frame belongs to. For the master it is an output or a round.
  std::uint64_t step = 0;
  std::uint64_t size = 0;
};

static_assert(sizeof(FrameHeader) == 40 && std::has_unique_object_representations_v<FrameHeader>);

inline FrameHeader make_header(Membership membership, int from, Kind kind) {
  return {
      .kind = kind, .attempt = membership.attempt, .token = membership.token, .from = static_cast<std::uint32_t>(from)};
}

/// The header at the start of `frame`, if it is well formed.
inline std::optional<FrameHeader> parse_header(std::span<const std::byte> frame) {
  FrameHeader header;
  if (frame.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, frame.data(), sizeof header);
  if (header.version != protocol_version || header.kind > Kind::file || header.form > Form::packed_piece)
    return std::nullopt;
  return header;
}

/// Whether the frame is from one of the first `members` processes of this attempt.
inline bool is_ours(const FrameHeader& header, Membership membership, std::size_t members) {
  return header.token == membership.token && header.attempt == membership.attempt && header.from < members;
}

}  // namespace bsp::wire
