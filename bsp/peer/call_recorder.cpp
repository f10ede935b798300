#include "bsp/peer/call_recorder.hpp"

#include <algorithm>

namespace bsp::peer {

// The master holds the lists of all peers, so a large job keeps fewer entries of each.
CallRecorder::CallRecorder(int peers) : most_entries_(static_cast<std::size_t>(std::clamp(65536 / peers, 16, 4096))) {}

void CallRecorder::add(const collective::Team& team, ValueSize size, double start, double seconds,
                       const wire::Traffic& before, const wire::Traffic& after) {
  using wire::Traffic;
  const collective::Layout& layout = team.layout();
  auto known = position_by_id_.find(team.id());
  if (known == position_by_id_.end()) {
    if (groups_.size() == most_entries_) return;
    known = position_by_id_.emplace(team.id(), groups_.size()).first;
    groups_.push_back({team.id(), team.name(), layout.self});
  }
  const Collective kind = team.call().call;
  if (spans_.size() < most_entries_) spans_.push_back({known->second, kind, start, seconds});

  wire::CallUse& use = groups_[known->second].calls[kind];
  ++use.calls;
  use.seconds += seconds;
  for (const auto count :
       {&Traffic::bytes_sent, &Traffic::bytes_received, &Traffic::frames_sent, &Traffic::frames_received,
        &Traffic::bytes_to_other_hosts, &Traffic::bytes_from_other_hosts, &Traffic::frames_to_other_hosts})
    use.traffic.*count += after.*count - before.*count;
  const Cost cost = cost_of({kind, layout.count, layout.hosts.size(), size.bytes, size.is_plain});
  for (const auto term : {&Cost::bytes, &Cost::frames, &Cost::host_bytes}) use.modelled.*term += cost.*term;
}

void CallRecorder::move_to(wire::Profile& profile) {
  profile.groups = std::exchange(groups_, {});
  profile.spans = std::exchange(spans_, {});
  position_by_id_.clear();
}

}  // namespace bsp::peer
