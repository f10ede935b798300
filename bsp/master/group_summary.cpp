#include "bsp/master/group_summary.hpp"

#include <algorithm>

namespace bsp::master {

namespace {

struct MemberAccount {
  int peer;
  const std::string* host;
  const wire::GroupUse* use;
};

void raise_to(double& largest, std::uint64_t value) { largest = std::max(largest, static_cast<double>(value)); }

GroupSummary summarise(std::vector<MemberAccount> members) {
  std::ranges::sort(members, {}, [](const MemberAccount& account) { return account.use->member; });
  GroupSummary group{members.front().use->name};
  std::map<std::pair<Collective, std::string_view>, wire::Traffic> by_host;
  for (const auto& [peer, host, use] : members) {
    group.peers.push_back(peer);
    for (const auto& [kind, own] : use->calls) {
      CallSummary& all = group.calls[kind];
      all.calls = std::max(all.calls, own.calls);
      all.seconds = std::max(all.seconds, own.seconds);
      for (const auto term : {&Cost::bytes, &Cost::frames, &Cost::host_bytes})
        all.modelled.*term = std::max(all.modelled.*term, own.modelled.*term);
      raise_to(all.counted.bytes, std::max(own.traffic.bytes_sent, own.traffic.bytes_received));
      raise_to(all.counted.frames, std::max(own.traffic.frames_sent, own.traffic.frames_received));

      wire::Traffic& of_host = by_host[{kind, *host}];
      raise_to(all.counted.host_bytes, of_host.bytes_to_other_hosts += own.traffic.bytes_to_other_hosts);
      raise_to(all.counted.host_bytes, of_host.bytes_from_other_hosts += own.traffic.bytes_from_other_hosts);
      all.host_frames = std::max(all.host_frames, of_host.frames_to_other_hosts += own.traffic.frames_to_other_hosts);
    }
  }
  return group;
}

}  // namespace

std::vector<GroupSummary> summarise_groups(std::span<const JobResults::PeerResult> peers) {
  std::vector<std::uint64_t> ids;
  std::map<std::uint64_t, std::vector<MemberAccount>> members;
  for (int peer = 0; peer < std::ssize(peers); ++peer) {
    for (const wire::GroupUse& use : peers[peer].summary.profile.groups) {
      if (!members.contains(use.id)) ids.push_back(use.id);
      members[use.id].push_back({peer, &peers[peer].host, &use});
    }
  }
  std::vector<GroupSummary> groups;
  groups.reserve(ids.size());
  for (const std::uint64_t id : ids) groups.push_back(summarise(std::move(members[id])));
  return groups;
}

}  // namespace bsp::master
