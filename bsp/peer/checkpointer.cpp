#include "bsp/peer/checkpointer.hpp"

#include <algorithm>

namespace bsp::peer {

Checkpointer::Checkpointer(const Assignment& assignment, Communicator& communicator, PeerInputs& inputs,
                           PeerOutputs& outputs, Metrics& metrics, CheckpointParts parts)
    : assignment_(assignment),
      communicator_(communicator),
      inputs_(inputs),
      outputs_(outputs),
      metrics_(metrics),
      parts_(std::move(parts)),
      interval_(assignment.settings.checkpoint_interval.value_or(config::Interval{.time = std::chrono::minutes(1)})) {}

std::optional<std::string> Checkpointer::saved_state_types() {
  if (assignment_.spec.checkpoints.round == 0) return std::nullopt;
  checkpoint::EntryReader file = parts_.read();
  const auto progress = checkpoint::read_value<checkpoint::Progress>(file);
  if (!progress) throw InputError(parts_.path_to_restore(), "cannot be read on " + assignment_.host());
  return progress->state_types;
}

int Checkpointer::enter_loop(const detail::LoopState& state) {
  if (std::exchange(has_entered_loop_, true)) throw MisuseError("a job has at most one rounds() loop");
  outputs_.stop_dropping();
  require_restartable();
  const int round = assignment_.spec.checkpoints.round;
  if (round != 0) restore(state);
  next_decision_ = round + std::max(interval_.rounds, 1);
  last_decision_ = round;
  last_decision_time_ = last_checkpoint_time_ = Clock::now();
  return round;
}

void Checkpointer::reach(int round, const detail::LoopState& state) {
  require_restartable();
  if (!takes_checkpoints() || round != next_decision_) return;
  const Decision decision = agree(round);
  if (decision.is_due) save(round, state);
  next_decision_ += decision.rounds_to_next;
  last_decision_ = round;
  last_decision_time_ = Clock::now();
}

/// This is checked at the top of every round, so that a mistake shows in the first and not at the first checkpoint.
void Checkpointer::require_restartable() const {
  communicator_.require_delivered("began a round");
  if (takes_checkpoints() && outputs_.has_begun_parts()) {
    throw MisuseError(
        "an output in parts can be written only after the rounds() loop, since no checkpoint covers its parts");
  }
}

/// A decision costs a collective. With an interval of time, the peers therefore decide a few times in each interval,
/// and not in every round.
Checkpointer::Decision Checkpointer::decide(int round) const {
  if (interval_.rounds != 0) return {true, interval_.rounds};
  const auto now = Clock::now();
  const double rounds = round - last_decision_;
  const double affordable = rounds * (std::min(interval_.time / 4, config::Seconds(1)) / (now - last_decision_time_));
  return {now - last_checkpoint_time_ >= interval_.time,
          static_cast<std::int64_t>(std::clamp(affordable, 1.0, 2 * rounds))};
}

/// The peers' clocks differ, so peer 0 decides for all.
Checkpointer::Decision Checkpointer::agree(int round) {
  if (assignment_.index == 0) {
    const detail::Packet decision = detail::pack(decide(round));
    for (int to = 0; to < assignment_.count; ++to) communicator_.contribute(to, decision);
  }
  return detail::unpack<Decision>(communicator_.complete({Collective::checkpoint, round}).front());
}

void Checkpointer::save(int round, const detail::LoopState& state) {
  outputs_.flush();
  checkpoint::Progress progress{.state_types = state.types,
                                .superstep = static_cast<std::uint64_t>(communicator_.superstep()),
                                .positions = inputs_.positions()};
  metrics_.save_to(progress);
  Writer values(Writer::Arrays::copied);
  state.save(values);

  const checkpoint::Seal seal = parts_.write(round, [&](checkpoint::EntryWriter& file) {
    file.append(detail::flatten(progress));
    file.append(values.bytes());
    communicator_.inbox().for_each(
        [&](int from, const detail::Packet& packet) { checkpoint::write_packet(file, {.from = from}, packet); });
  });
  communicator_.send_to_master(wire::Kind::checkpoint, round, detail::pack(seal));
  communicator_.await_commit(round);
  last_checkpoint_time_ = Clock::now();
}

void Checkpointer::restore(const detail::LoopState& state) {
  const wire::Checkpoints& place = assignment_.spec.checkpoints;
  const std::filesystem::path path = parts_.path_to_restore();
  checkpoint::EntryReader file = parts_.read();
  const auto progress = checkpoint::read_value<checkpoint::Progress>(file);
  const auto values = file.next();
  if (!progress || !values) throw InputError(path, "cannot be read on " + assignment_.host());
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
  wire::Mailbox inbox;
  while (auto batch = checkpoint::read_packet(file)) inbox.add(batch->first.from, std::move(batch->second));
  if (file.seal() != place.parts.at(assignment_.index))
    throw InputError(path, fmt::format("reads otherwise on {} than the master found it", assignment_.host()));
  metrics_.restore_from(*progress);
  inputs_.seek(progress->positions);
  communicator_.restore(progress->superstep, std::move(inbox));
}

}  // namespace bsp::peer
