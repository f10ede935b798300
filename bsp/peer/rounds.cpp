// bsp::Rounds: when a peer takes a checkpoint, and what goes into it.
#include <bsp/rounds.hpp>

#include "bsp/peer/peer_state.hpp"

namespace bsp {

namespace {

using checkpoint::Label;
using detail::PeerState;
using peer::Loop;

struct Decision {
  bool is_due = true;
  std::int64_t rounds_to_next = 1;
};

config::Interval interval_of(const PeerState& peer) {
  return peer.settings.checkpoint_interval.value_or(config::Interval{.time = std::chrono::minutes(1)});
}

/// Clocks differ, so peer 0's decides. The peers meet a few times in each interval, and not in every round.
Decision decide(const PeerState& peer, int round) {
  const config::Interval interval = interval_of(peer);
  if (interval.rounds != 0) return {true, interval.rounds};
  const auto now = Loop::Clock::now();
  const double rounds = round - peer.loop.last_meeting;
  const double affordable =
      rounds * (std::min(interval.time / 4, config::Seconds(1)) / (now - peer.loop.last_meeting_time));
  return {now - peer.loop.last_checkpoint_time >= interval.time,
          static_cast<std::int64_t>(std::clamp(affordable, 1.0, 2 * rounds))};
}

Decision agree(PeerState& peer, int round) {
  const peer::Purpose purpose{peer::Purpose::Call::checkpoint, round};
  const detail::Packet decision = detail::pack(decide(peer, round));
  for (int to = 0; to < peer.count && peer.index == 0; ++to) peer.exchange.add(purpose.call, to, decision);
  return detail::unpack<Decision>(peer.meet(purpose).front().packet);
}

/// This is checked at the top of every round, so that the mistake shows in the first and not at the first checkpoint.
void require_no_parts(const PeerState& peer) {
  if (peer.spec.checkpoints.directory.empty()) return;
  if (std::ranges::any_of(peer.parts, [](const auto& part) { return part != nullptr; })) {
    throw MisuseError(
        "an output in parts can be written only after the rounds() loop, since a restart begins its parts anew");
  }
}

void save(PeerState& peer, int round, const detail::LoopState& state) {
  for (std::size_t output = 0; output < peer.runs.size(); ++output) peer.send_run(output);
  checkpoint::Progress progress{state.types, peer.exchange.superstep(), peer.counters, peer.tallies};
  for (const auto& split : peer.splits) progress.positions.push_back(split ? split->position() : 0);
  Writer values(Writer::Arrays::copied);
  state.save(values);

  const wire::Checkpoints& place = peer.spec.checkpoints;
  checkpoint::EntryWriter file(checkpoint::part_path(place.directory, round, place.attempt, peer.index));
  file.append(detail::flatten(progress));
  file.append(values.bytes());
  peer.inbox.for_each(
      [&](int from, const detail::Packet& packet) { checkpoint::write_packet(file, {.from = from}, packet); });
  peer.send_to_master(wire::Kind::checkpoint, round, detail::pack(file.sync()));
  peer.communicate([&] {
    peer.status.blocked_on = peer.count;
    peer.exchange.await(wire::Kind::checkpoint, round);
    peer.status.blocked_on = -1;
  });
  peer.loop.last_checkpoint_time = Loop::Clock::now();
}

void restore(PeerState& peer, const detail::LoopState& state) {
  const wire::Checkpoints& place = peer.spec.checkpoints;
  const auto path = checkpoint::part_path(place.directory, place.round, place.written_by, peer.index);
  checkpoint::EntryReader file(path);
  const auto progress = checkpoint::read_value<checkpoint::Progress>(file);
  const auto values = file.next();
  if (!progress || !values) throw InputError(path, "cannot be read on " + peer.spec.addresses[peer.index].host);
  if (progress->state_types != state.types) {
    throw InputError(
        path, fmt::format("holds state of the types {} but rounds() names {}", progress->state_types, state.types));
  }
  try {
    Reader reader(std::span{*values});
    state.restore(reader);
    if (reader.remaining() != 0) Reader::fail();
  } catch (const Reader::DecodeError&) {
    throw InputError(path, "holds other state than rounds() names");
  }
  peer.inbox.clear();
  while (auto batch = checkpoint::read_packet(file)) peer.inbox.add(batch->first.from, std::move(batch->second));
  if (file.seal() != place.parts.at(peer.index)) {
    throw InputError(
        path, fmt::format("reads otherwise on {} than the master found it", peer.spec.addresses[peer.index].host));
  }
  // The app may hold references to its counters, so none is erased.
  for (auto& [name, value] : peer.counters) value = 0;
  for (const auto& [name, value] : progress->counters) peer.counters[name] = value;
  peer.tallies = progress->tallies;
  for (std::size_t input = 0; input < std::min(peer.splits.size(), progress->positions.size()); ++input) {
    if (peer.splits[input] || progress->positions[input] != 0) peer.split(input).seek(progress->positions[input]);
  }
  peer.exchange.set_superstep(progress->superstep);
  if (peer.recorder) peer.recorder->restart_at(static_cast<std::int64_t>(progress->superstep));
  peer.status.superstep = static_cast<std::int64_t>(progress->superstep);
}

void open_round(PeerState& peer, int round) {
  peer.status.round.store(round, std::memory_order_relaxed);
  peer.die_if_planned(peer.settings.kill_round == round);
}

}  // namespace

int Rounds::enter() {
  PeerState& peer = *peer_;
  if (std::exchange(peer.loop.entered, true)) throw MisuseError("a job has at most one rounds() loop");
  peer.outbox.require_delivered("began a round");
  require_no_parts(peer);
  const int round = peer.spec.checkpoints.round;
  if (round != 0) restore(peer, state_);
  peer.loop = {true, round + std::max(interval_of(peer).rounds, 1), round, Loop::Clock::now(), Loop::Clock::now()};
  open_round(peer, round);
  return round;
}

void Rounds::reach(int round) {
  PeerState& peer = *peer_;
  peer.outbox.require_delivered("began a round");
  require_no_parts(peer);
  if (!peer.spec.checkpoints.directory.empty() && round == peer.loop.next_meeting) {
    Decision decision;
    peer.communicate([&] { decision = agree(peer, round); });
    if (decision.is_due) save(peer, round, state_);
    peer.loop.next_meeting += decision.rounds_to_next;
    peer.loop.last_meeting = round;
    peer.loop.last_meeting_time = Loop::Clock::now();
  }
  open_round(peer, round);
}

}  // namespace bsp
