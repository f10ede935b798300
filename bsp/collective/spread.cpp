#include "bsp/collective/spread.hpp"

#include <algorithm>

#include "bsp/collective/sizes.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::collective {

namespace {

using detail::Packet;
using wire::Kind;

/// This member's place in a tree over `members`, which are rotated so that `root` is at the top.
struct Branch {
  Branch(std::vector<int> members, int root, int self, int fan_out) {
    std::ranges::rotate(members, std::ranges::find(members, root));
    const auto position = std::ranges::find(members, self) - members.begin();
    if (position != 0) parent = members[(position - 1) / fan_out];
    const auto end = std::min(std::ssize(members), fan_out * (position + 1) + 1);
    for (auto child = fan_out * position + 1; child < end; ++child) children.push_back(members[child]);
  }

  void pass_on(Team& team, const Packet& packet) const {
    for (const int child : children) team.send(child, Kind::collective, packet);
  }

  std::optional<int> parent;
  std::vector<int> children;
};

/// Sends the sizes of the packet's parts, and then each part in pieces.
void send_in_pieces(Team& team, const Branch& branch, const Packet& packet) {
  std::vector<detail::Bytes> parts = packet.attachments;
  parts.push_back(packet.body);
  std::vector<std::size_t> sizes(parts.size());
  std::ranges::transform(parts, sizes.begin(), &detail::Bytes::size);
  branch.pass_on(team, detail::pack(sizes));
  for (const detail::Bytes& part : parts) {
    for (std::size_t at = 0; at < part.size(); at += piece_bytes)
      branch.pass_on(team, {part.slice(at, std::min(piece_bytes, part.size() - at)), {}});
  }
}

/// Passes on each piece as soon as it has come, and puts the packet together in shared memory.
Packet relay_pieces(Team& team, const Branch& branch, int parent) {
  const auto next = [&] {
    Packet packet = team.take(parent, Kind::collective);
    branch.pass_on(team, packet);
    return packet;
  };
  Packet whole;
  for (const std::size_t size : detail::unpack<std::vector<std::size_t>>(next())) {
    Buffer<std::byte> part = team.mesh().allocate(size);
    for (std::size_t at = 0; at < size; at += piece_bytes) {
      const detail::Bytes piece = next().body;
      if (piece.size() != std::min(piece_bytes, size - at)) Reader::fail();
      io::copy_bytes(piece, part.data() + at);
    }
    whole.attachments.push_back(part.freeze());
  }
  if (whole.attachments.empty()) Reader::fail();
  whole.body = std::move(whole.attachments.back());
  whole.attachments.pop_back();
  return whole;
}

/// Brings a packet to one leader on each host, and from each leader down a binary tree inside its host.
Packet spread_packet(Team& team, int root, std::uint64_t size, Packet packet) {
  const Layout& layout = team.layout();
  std::vector<int> leaders(layout.hosts.size());
  for (int host = 0; host < layout.hosts.size(); ++host)
    leaders[host] = host == layout.hosts.set_of(root) ? root : layout.hosts[host].front();
  const int leader = leaders[layout.hosts.set_of(layout.self)];
  if (leader == layout.self && leaders.size() > 1) {
    const Branch between_hosts(leaders, root, leader, broadcast_fan_out(size, layout.hosts.size()));
    if (between_hosts.parent) {
      packet = relay_pieces(team, between_hosts, *between_hosts.parent);
    } else {
      send_in_pieces(team, between_hosts, packet);
    }
  }
  const Branch in_host(layout.hosts.around(layout.self), leader, layout.self, 2);
  if (in_host.parent) packet = team.take(*in_host.parent, Kind::collective);
  if (!in_host.children.empty()) in_host.pass_on(team, packet = team.mesh().share(std::move(packet)));
  return packet;
}

void decode_value(const Meeting& meeting, int member, const Packet& packet, const detail::Decode& decode) {
  const Meeting::Announcement& announced = meeting.announcement(member);
  Reader reader = announced.is_carried ? Reader(announced.bytes) : Reader(packet);
  decode(member, reader);
}

/// Returns the packets of the members whose values the meeting did not carry. Each goes to one member of every other
/// host, which passes it on there.
std::vector<Packet> swap_large_values(Meeting& meeting, Writer& own) {
  Team& team = meeting.team();
  const Layout& layout = team.layout();
  const int own_host = layout.hosts.set_of(layout.self);
  const auto relay_of = [&](int member, int host) { return layout.hosts[host][member % layout.hosts[host].size()]; };
  std::vector<Packet> packets(layout.count);
  const auto share_in_host = [&](int member) {
    if (layout.hosts[own_host].size() > 1) packets[member] = team.mesh().share(std::move(packets[member]));
    for (const int neighbour : layout.hosts[own_host]) {
      if (neighbour != layout.self) team.send(neighbour, Kind::collective, packets[member]);
    }
  };
  if (!meeting.announcement(layout.self).is_carried) {
    packets[layout.self] = own.take();
    share_in_host(layout.self);
    for (int step = 1; step < layout.hosts.size(); ++step)
      team.send(relay_of(layout.self, (own_host + step) % layout.hosts.size()), Kind::collective, packets[layout.self]);
  }
  std::vector<int> remote;
  for (int member = 0; member < layout.count; ++member) {
    if (!meeting.announcement(member).is_carried && layout.hosts.set_of(member) != own_host) remote.push_back(member);
  }
  for (const int member : remote) {
    if (relay_of(member, own_host) != layout.self) continue;
    packets[member] = team.take(member, Kind::collective);
    share_in_host(member);
  }
  // A neighbour has sent its own value first, and then those that it relays.
  for (const int member : layout.hosts[own_host]) {
    if (member != layout.self && !meeting.announcement(member).is_carried)
      packets[member] = team.take(member, Kind::collective);
  }
  for (const int member : remote) {
    if (const int relay = relay_of(member, own_host); relay != layout.self)
      packets[member] = team.take(relay, Kind::collective);
  }
  return packets;
}

}  // namespace

void broadcast(Meeting& meeting, int root, Writer& own, const detail::Decode& decode) {
  const bool is_root = meeting.team().layout().self == root;
  if (is_root) meeting.announce(own, 1);
  meeting.run();
  Packet packet;
  if (!meeting.carried_all())
    packet = spread_packet(meeting.team(), root, meeting.announcement(root).size, is_root ? own.take() : Packet{});
  decode_value(meeting, root, packet, decode);
}

void all_gather(Meeting& meeting, Writer& own, const detail::Decode& decode) {
  const int count = meeting.team().layout().count;
  meeting.announce(own, count);
  meeting.run();
  std::vector<Packet> packets;
  if (!meeting.carried_all()) packets = swap_large_values(meeting, own);
  for (int member = 0; member < count; ++member)
    decode_value(meeting, member, packets.empty() ? Packet{} : std::move(packets[member]), decode);
}

}  // namespace bsp::collective
