#include "bsp/peer/outbox.hpp"

#include <fmt/format.h>

#include <bsp/error.hpp>

#include "bsp/wire/mailbox.hpp"

namespace bsp::peer {

detail::OpenChannel& Outbox::open(const detail::Tag& tag) {
  const auto [entry, added] = channels_.try_emplace(tag.name_hash);
  Channel& channel = entry->second;
  if (added) channel = {std::string(tag.name), tag.type, tag.hash, {std::vector<detail::Lane>(peers_), nullptr}};
  if (channel.hash != tag.hash) {
    throw MisuseError(fmt::format("channel \"{}\" is used both as {} and as {}", tag.name, channel.type, tag.type));
  }
  return channel.open;
}

void Outbox::label(std::uint64_t name_hash, const Channel& channel, detail::Lane& lane) {
  tallies_->messages_sent += static_cast<std::int64_t>(lane.count);
  tallies_->bytes_sent += static_cast<std::int64_t>(lane.writer.weight());
  lane.writer.write(wire::BatchLabel{name_hash, channel.hash, std::exchange(lane.count, 0)});
}

void Outbox::flush(int to, const detail::Tag& tag) {
  Channel& channel = channels_.at(tag.name_hash);
  detail::Lane& lane = channel.open.lanes[to];
  label(tag.name_hash, channel, lane);
  channel.sent_ahead = true;
  exchange_->send_ahead(to, lane.writer.take());
}

void Outbox::flush_all() {
  for (auto& [name_hash, channel] : channels_) {
    channel.sent_ahead = false;
    for (int to = 0; to < peers_; ++to) {
      detail::Lane& lane = channel.open.lanes[to];
      if (channel.open.combiner) channel.open.combiner->drain(to, lane);
      if (lane.count == 0) continue;
      label(name_hash, channel, lane);
      exchange_->add(Purpose::Call::sync, to, lane.writer.take());
    }
  }
}

void Outbox::require_delivered(std::string_view then) {
  for (auto& [name_hash, channel] : channels_) {
    for (int to = 0; to < peers_; ++to) {
      detail::Lane& lane = channel.open.lanes[to];
      if (channel.open.combiner) channel.open.combiner->drain(to, lane);
      if (lane.count == 0 && !channel.sent_ahead) continue;
      throw MisuseError(
          fmt::format("it sent on channel \"{}\" and then {}, with no sync() to deliver that", channel.name, then));
    }
  }
}

}  // namespace bsp::peer
