// The barrier that every sync and collective begins with. It shows that all members have made the same call, and it
// carries their small values, so that a small call needs nothing more.
//
// The members of a circle report to its hub. The h hubs then take ceil(log2 h) rounds, and in round k each sends to the
// hub 2^k ahead. Last, each hub answers its circle. With a circle for each host, a host sends ceil(log2 h) frames over
// the network, however many peers it has.
//
// A frame holds the call's signature, the announcements that its sender has heard, and notes. An announcement is for
// all members. A note is for one, and between hubs it moves in those rounds whose bit is set in its distance.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "bsp/collective/sizes.hpp"
#include "bsp/collective/team.hpp"

namespace bsp::collective {

class Meeting {
 public:
  struct Announcement {
    std::uint64_t size = 0;
    /// If it is not carried, its member sends the value by some other way.
    bool is_carried = true;
    std::span<const std::byte> bytes;
  };

  explicit Meeting(Team& team) : team_(&team), announcements_(team.layout().count) {}

  [[nodiscard]] Team& team() const { return *team_; }

  /// Adds a packet for one member to the next meeting. A small one rides as a note. A large one leaves now, and a note
  /// counts it. A small one must be the last of those whose order matters.
  void add(wire::Kind kind, int member, detail::Packet packet);
  /// Sends a packet now, whatever its size, and has the next meeting of this `kind` deliver it.
  void send_ahead(wire::Kind kind, int member, detail::Packet packet);

  /// Tells all members, at the next meeting, the size of this one's value. The value goes along if it is small, given
  /// that `speakers` members announce one.
  void announce(std::span<const std::byte> value, int speakers) {
    announce(value.size(), is_announced(value.size(), speakers), value);
  }
  void announce(const Writer& value, int speakers) {
    const bool has_attachments = value.weight() != value.bytes().size();
    announce(value.weight(), !has_attachments && is_announced(value.weight(), speakers), value.bytes());
  }

  /// Returns, once every member has come with the team's present call, the packets of `kind` that were added for this
  /// one: by sender, then in sending order. The caller takes the packets, and the next meeting reuses the list.
  std::span<detail::Addressed> run(wire::Kind kind = wire::Kind::collective);

  /// Returns what a member announced at the last meeting. It lasts until this member announces or meets again.
  [[nodiscard]] const Announcement& announcement(int member) const { return announcements_[member]; }
  [[nodiscard]] bool carried_all() const { return carried_all_; }

 private:
  struct Note {
    int from = 0;
    int to = 0;
    /// The number of packets that went direct, or zero if `payload` is the packet.
    std::size_t direct = 0;
    detail::Bytes payload;
  };

  void announce(std::uint64_t size, bool is_carried, std::span<const std::byte> value);
  void meet_as_hub();
  /// Sends a frame with the announcements so far and those notes that `goes` picks.
  template <class Goes>
  void tell(int member, Goes goes);
  void hear(int member);
  /// Does the bookkeeping that can wait until this member has spoken, while the answer is on its way.
  void use_the_wait();
  void read_announcements();
  void collect(wire::Kind kind);
  [[nodiscard]] int read_member(Reader& reader) const;

  Team* team_;
  std::vector<Note> notes_;
  /// For each kind and destination.
  std::map<wire::Kind, std::map<int, std::size_t>> sent_direct_;
  /// The announcements that this member has heard, as they travel. Some may stand twice.
  Writer heard_;
  bool has_announced_ = false;
  /// The bytes of this member's announcement, until they have been counted as sent.
  std::uint64_t uncounted_ = 0;
  std::vector<Announcement> announcements_;
  bool has_announcements_ = false;
  bool carried_all_ = true;
  std::vector<detail::Addressed> delivered_;
  Writer frame_;
};

}  // namespace bsp::collective
