// The calls of bsp::Collectives and bsp::Group that are not templates.
#include <fmt/format.h>

#include <algorithm>

#include <bsp/group.hpp>
#include <bsp/keys.hpp>

#include "bsp/collective/entry_folds.hpp"
#include "bsp/collective/spread.hpp"
#include "bsp/collective/value_folds.hpp"
#include "bsp/peer/communicator.hpp"

namespace bsp {

Collectives::Collectives(std::shared_ptr<detail::GroupState> group)
    : group_(std::move(group)), index_(group_->team.layout().self), count_(group_->team.layout().count) {}

int Collectives::checked_member(int member, std::string_view role) const {
  if (member >= 0 && member < count_) return member;
  if (group_->team.id() == collective::Team::world_id)
    throw MisuseError(fmt::format("{} peer {}, but the peers are 0 to {}", role, member, count_ - 1));
  throw MisuseError(
      fmt::format("{} member {}, but the members of {} are 0 to {}", role, member, group_->team.name(), count_ - 1));
}

void Collectives::require_one_for_each(std::size_t values, std::string_view call) const {
  if (values == static_cast<std::size_t>(count_)) return;
  throw MisuseError(fmt::format("{} needs a value for each of the {} members of {}, but it was given {}", call, count_,
                                group_->team.name(), values));
}

Writer& Collectives::encoder() {
  group_->communicator.require_no_call();
  group_->encoder.clear();
  return group_->encoder;
}

void Collectives::barrier() {
  group_->communicator.take_part(*group_, {Collective::barrier}, [&] {
    group_->meeting.run();
    return peer::ValueSize{};
  });
}

void Collectives::spread(detail::CallSignature call, const detail::Decode& decode) {
  group_->communicator.take_part(*group_, call, [&] {
    if (call.call == Collective::broadcast) {
      collective::broadcast(group_->meeting, call.root, group_->encoder, decode);
    } else {
      collective::all_gather(group_->meeting, group_->encoder, decode);
    }
    return peer::ValueSize{group_->meeting.announcement(call.call == Collective::broadcast ? call.root : index_).size};
  });
}

void Collectives::exchange(detail::CallSignature call, std::vector<detail::Addressed> outgoing,
                           const detail::Decode& decode) {
  group_->communicator.take_part(*group_, call, [&] {
    std::uint64_t bytes_sent = 0;
    for (auto& [member, packet] : outgoing) {
      bytes_sent += packet.weight();
      group_->meeting.add(wire::Kind::collective, member, std::move(packet));
    }
    for (auto& [member, packet] : group_->meeting.run()) {
      const detail::Packet taken = std::move(packet);
      Reader value(taken);
      decode(member, value);
    }
    const bool sends_parts_of_one_value = call.call == Collective::reduce_scatter;
    return peer::ValueSize{sends_parts_of_one_value || outgoing.empty() ? bytes_sent : bytes_sent / outgoing.size()};
  });
}

void Collectives::fold_encoded(detail::CallSignature call, detail::Total& total, bool folds_everywhere) {
  group_->communicator.take_part(*group_, call, [&] {
    const peer::ValueSize size{group_->encoder.weight(), folds_everywhere};
    collective::fold_values(group_->meeting, group_->encoder, total, folds_everywhere);
    return size;
  });
}

void Collectives::fold_entries(detail::CallSignature call, const detail::EntryFold& fold) {
  group_->communicator.take_part(*group_, call, [&] {
    collective::fold_entries(group_->meeting, fold, group_->communicator.memory_for_folds());
    return peer::ValueSize{fold.entries.size(), true};
  });
}

Group Group::split(int colour, int key, std::string_view label) {
  struct Choice {
    int colour;
    int key;
  };
  const auto choices = gather_everywhere({Collective::split}, Choice{colour, key});
  std::vector<int> peers;
  for (int member = 0; member < count(); ++member) {
    if (choices[member].colour == colour) peers.push_back(member);
  }
  std::ranges::stable_sort(peers, {}, [&](int member) { return choices[member].key; });
  for (int& member : peers) member = peer(member);

  detail::GroupState& parent = group();
  const std::array<std::uint64_t, 3> lineage{parent.team.id(), ++parent.splits, static_cast<std::uint64_t>(colour)};
  const bool is_nested = parent.team.id() != collective::Team::world_id;
  std::string new_name = fmt::format("{}{}[{}]", is_nested ? name() + "." : "",
                                     label.empty() ? fmt::format("split{}", parent.splits) : label, colour);
  return Group(parent.communicator.make_group(std::move(peers), detail::hash_bytes(&lineage, sizeof lineage),
                                              std::move(new_name)));
}

const std::string& Group::name() const { return group().team.name(); }

int Group::host_count() const { return group().team.layout().hosts.size(); }

int Group::peer(int member) const { return group().team.layout().peers[checked_member(member, "asked about")]; }

}  // namespace bsp
