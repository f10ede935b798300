#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <bsp/detail/combiners.hpp>
#include <bsp/detail/tag.hpp>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/collective/meeting.hpp"

namespace bsp::peer {

/// The messages that a peer has sent in this superstep, in a lane for each channel and destination.
///
/// A lane leaves for its peer as one packet once it holds `packet_bytes`, so that sending overlaps the computation.
/// The first lanes to get busy are allowed that much memory. The others stay small, and gather their packets in a
/// scratch file: sending small packets instead would make the receiver's list of them grow without bound.
class Outbox {
 public:
  /// It leaves room for the last message and a label in a buffer of 256 KiB.
  static constexpr std::size_t packet_bytes = std::size_t{248} << 10;

  /// The lanes take about `memory` bytes at most.
  Outbox(collective::Meeting& meeting, int peers, checkpoint::Tallies& tallies, std::uint64_t memory,
         std::shared_ptr<detail::Workspace> workspace)
      : meeting_(&meeting), peers_(peers), tallies_(&tallies), memory_(memory), file_(std::move(workspace)) {}

  /// The reference lasts as long as the outbox. Throws MisuseError if the name is open with another type.
  detail::OpenChannel& open(const detail::Tag& tag);

  /// Deals with a lane that has reached its limit: raises the limit, spills the lane, or sends it on its way.
  void make_room(int to, const detail::Tag& tag);
  /// Adds all that is left to the sync that follows.
  void flush_all();

  /// Throws MisuseError if a message still waits for a sync. `then` is what the peer did next, such as "finished".
  void require_delivered(std::string_view then) const;

 private:
  /// A lane's place in the scratch file, and the bytes that wait there.
  struct Spilled {
    std::optional<std::uint64_t> offset;
    std::size_t size = 0;
  };

  struct Channel {
    std::string name;
    std::string_view type;
    std::uint64_t name_hash = 0;
    std::uint64_t hash = 0;
    detail::OpenChannel open;
    /// By destination. It is empty until a lane spills.
    std::vector<Spilled> spilled{};
    bool sent_ahead = false;
  };

  [[nodiscard]] std::size_t small_lane_limit() const;
  void make_room(Channel& channel, int to);
  bool try_to_spill(Channel& channel, int to);
  /// Empties a lane, with what it has spilled, into a labelled packet.
  detail::Packet take(Channel& channel, int to);

  collective::Meeting* meeting_;
  int peers_;
  checkpoint::Tallies* tallies_;
  std::uint64_t memory_;
  std::size_t large_lanes_ = 0;
  detail::SpillFile file_;
  std::uint64_t file_bytes_ = 0;
  /// By the hash of the name.
  std::map<std::uint64_t, Channel> channels_;
};

}  // namespace bsp::peer
