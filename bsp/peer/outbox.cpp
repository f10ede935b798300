#include "bsp/peer/outbox.hpp"

#include <fmt/format.h>

#include <bit>

#include <bsp/error.hpp>

#include "bsp/wire/mailbox.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::peer {

detail::OpenChannel& Outbox::open(const detail::Tag& tag) {
  const auto [entry, added] = channels_.try_emplace(tag.name_hash);
  Channel& channel = entry->second;
  if (added) {
    channel = {std::string(tag.name), tag.type, tag.name_hash, tag.hash, {std::vector<detail::Lane>(peers_), nullptr}};
    for (detail::Lane& lane : channel.open.lanes) lane.limit = small_lane_limit();
  }
  if (channel.hash != tag.hash) {
    throw MisuseError(fmt::format("channel \"{}\" is used both as {} and as {}", tag.name, channel.type, tag.type));
  }
  return channel.open;
}

/// Half of the memory is for the small lanes, and half for the large ones.
std::size_t Outbox::small_lane_limit() const {
  constexpr std::size_t channels_expected = 32;
  const std::size_t lanes = peers_ * std::max(channels_expected, channels_.size());
  const std::size_t buffer = std::bit_floor(std::max<std::uint64_t>(memory_ / 2 / lanes, 512));
  return std::min(buffer - buffer / 32, packet_bytes);
}

void Outbox::make_room(int to, const detail::Tag& tag) { make_room(channels_.at(tag.name_hash), to); }

void Outbox::make_room(Channel& channel, int to) {
  detail::Lane& lane = channel.open.lanes[to];
  if (lane.limit < packet_bytes && large_lanes_ < memory_ / 2 / packet_bytes) {
    ++large_lanes_;
    lane.limit = packet_bytes;
  }
  if (lane.writer.weight() < lane.limit || try_to_spill(channel, to)) return;
  channel.sent_ahead = true;
  meeting_->send_ahead(wire::Kind::messages, to, take(channel, to));
}

bool Outbox::try_to_spill(Channel& channel, int to) {
  Writer& writer = channel.open.lanes[to].writer;
  const bool has_attachments = writer.weight() != writer.bytes().size();
  if (has_attachments || writer.weight() >= packet_bytes) return false;
  channel.spilled.resize(peers_);
  Spilled& spilled = channel.spilled[to];
  if (spilled.size + writer.weight() >= packet_bytes) return false;
  if (!spilled.offset) spilled.offset = std::exchange(file_bytes_, file_bytes_ + packet_bytes);
  file_.write_at(*spilled.offset + spilled.size, writer.bytes());
  spilled.size += writer.weight();
  writer.clear();
  return true;
}

detail::Packet Outbox::take(Channel& channel, int to) {
  detail::Lane& lane = channel.open.lanes[to];
  const std::size_t spilled = channel.spilled.empty() ? 0 : std::exchange(channel.spilled[to].size, 0);
  tallies_->messages_sent += static_cast<std::int64_t>(lane.count);
  tallies_->bytes_sent += static_cast<std::int64_t>(spilled + lane.writer.weight());
  lane.writer.write(wire::BatchLabel{channel.name_hash, channel.hash, std::exchange(lane.count, 0)});
  detail::Packet packet = lane.writer.take();
  if (spilled == 0) return packet;
  Buffer<std::byte> whole = detail::heap_buffer(spilled + packet.body.size());
  file_.read_at(channel.spilled[to].offset.value_or(0), std::span(whole).first(spilled));
  io::copy_bytes(packet.body, whole.data() + spilled);
  packet.body = whole.freeze();
  return packet;
}

void Outbox::flush_all() {
  for (auto& entry : channels_) {
    Channel& channel = entry.second;
    if (channel.open.combiner)
      channel.open.combiner->drain(channel.open.lanes, [&](int to) { make_room(channel, to); });
    channel.sent_ahead = false;
    for (int to = 0; to < peers_; ++to) {
      if (channel.open.lanes[to].count != 0) meeting_->add(wire::Kind::messages, to, take(channel, to));
    }
  }
}

void Outbox::require_delivered(std::string_view then) const {
  for (const auto& [name_hash, channel] : channels_) {
    const bool lanes_are_empty =
        std::ranges::all_of(channel.open.lanes, [](const detail::Lane& lane) { return lane.count == 0; });
    if (lanes_are_empty && !channel.sent_ahead && (!channel.open.combiner || channel.open.combiner->empty())) continue;
    throw MisuseError(
        fmt::format("it sent on channel \"{}\" and then {}, with no sync() to deliver that", channel.name, then));
  }
}

}  // namespace bsp::peer
