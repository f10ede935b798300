#include "bsp/collective/meeting.hpp"

#include <algorithm>

namespace bsp::collective {

static_assert(sizeof(detail::CallSignature) == 16 && std::has_unique_object_representations_v<detail::CallSignature>);

void Meeting::add(wire::Kind kind, int member, detail::Packet packet) {
  if (!packet.attachments.empty() || packet.body.size() > most_note_bytes(team_->layout().count))
    return send_ahead(kind, member, std::move(packet));
  team_->count_payload_sent(member, packet.body.size());
  notes_.push_back({team_->layout().self, member, 0, std::move(packet.body)});
}

void Meeting::send_ahead(wire::Kind kind, int member, detail::Packet packet) {
  ++sent_direct_[kind][member];
  team_->send(member, kind, std::move(packet));
}

void Meeting::announce(std::uint64_t size, bool is_carried, std::span<const std::byte> value) {
  has_announced_ = true;
  heard_.clear();
  heard_.write_size(static_cast<std::size_t>(team_->layout().self));
  heard_.write_size(2 * size + (is_carried ? 1 : 0));
  if (!is_carried) return;
  heard_.write_bytes(value.data(), value.size());
  uncounted_ = size;
}

std::span<detail::Addressed> Meeting::run(wire::Kind kind) {
  const Layout& layout = team_->layout();
  if (!std::exchange(has_announced_, false)) heard_.clear();
  if (const auto sent = sent_direct_.extract(kind)) {
    for (const auto& [to, packets] : sent.mapped()) notes_.push_back({layout.self, to, packets, {}});
  }
  if (const int hub = layout.circles.around(layout.self).front(); hub == layout.self) {
    meet_as_hub();
  } else {
    tell(hub, [&](const Note& note) { return note.to != layout.self; });
    heard_.clear();
    hear(hub);
  }
  read_announcements();
  collect(kind);
  return delivered_;
}

void Meeting::meet_as_hub() {
  const Division& circles = team_->layout().circles;
  const int own = circles.set_of(team_->layout().self);
  const int hubs = circles.size();
  const auto others = std::span(circles[own]).subspan(1);
  const auto wrapped = [hubs](int circle) { return circle < hubs ? circle : circle - hubs; };
  for (const int member : others) hear(member);
  for (int distance = 1; distance < hubs; distance *= 2) {
    tell(circles[wrapped(own + distance)].front(),
         [&](const Note& note) { return (wrapped(circles.set_of(note.to) + hubs - own) & distance) != 0; });
    hear(circles[wrapped(own + hubs - distance)].front());
  }
  for (const int member : others) tell(member, [&](const Note& note) { return note.to == member; });
}

template <class Goes>
void Meeting::tell(int member, Goes goes) {
  frame_.write(team_->call());
  frame_.write_size(heard_.weight());
  frame_.write_bytes(heard_.bytes().data(), heard_.weight());
  std::erase_if(notes_, [&](const Note& note) {
    if (!goes(note)) return false;
    for (const std::size_t number : {std::size_t(note.from), std::size_t(note.to), note.direct, note.payload.size()})
      frame_.write_size(number);
    frame_.write_bytes(note.payload.data(), note.payload.size());
    return true;
  });
  team_->send_meeting_frame(member, frame_);
}

void Meeting::use_the_wait() {
  if (std::exchange(has_announcements_, false)) std::ranges::fill(announcements_, Announcement{});
  if (uncounted_ == 0) return;
  for (int member = 0; member < team_->layout().count; ++member) team_->count_payload_sent(member, uncounted_);
  uncounted_ = 0;
}

void Meeting::hear(int member) {
  use_the_wait();
  detail::Bytes frame = team_->take(member, wire::Kind::barrier).body;
  const std::byte* const start = frame.data();
  Reader reader(std::span{frame});
  team_->require_same_call(member, reader.read<detail::CallSignature>());
  const auto announced = reader.take_bytes(reader.read_size());
  heard_.write_bytes(announced.data(), announced.size());
  while (reader.remaining() != 0) {
    Note& note = notes_.emplace_back();
    note.from = read_member(reader);
    note.to = read_member(reader);
    note.direct = reader.read_size();
    const auto payload = reader.take_bytes(reader.read_size());
    // The last note takes over the frame's reference, which saves two atomic operations in a small superstep.
    note.payload = (reader.remaining() == 0 ? std::exchange(frame, {}) : detail::Bytes(frame))
                       .slice(static_cast<std::size_t>(payload.data() - start), payload.size());
  }
}

int Meeting::read_member(Reader& reader) const {
  const std::size_t member = reader.read_size();
  if (member >= announcements_.size()) Reader::fail();
  return static_cast<int>(member);
}

void Meeting::read_announcements() {
  use_the_wait();  // A lone member has not waited.
  has_announcements_ = heard_.weight() != 0;
  carried_all_ = true;
  for (Reader reader(heard_.bytes()); reader.remaining() != 0;) {
    const int member = read_member(reader);
    const std::size_t code = reader.read_size();
    Announcement& announcement = announcements_[member];
    const bool is_repeated = announcement.size != 0;
    announcement.size = code / 2;
    announcement.is_carried = code % 2 == 1;
    announcement.bytes = reader.take_bytes(announcement.is_carried ? announcement.size : 0);
    carried_all_ = carried_all_ && announcement.is_carried;
    if (!is_repeated) team_->count_payload_received(member, announcement.bytes.size());
  }
}

void Meeting::collect(wire::Kind kind) {
  delivered_.clear();
  const auto place = [](const Note& note) { return std::pair(note.from, note.direct == 0); };
  if (!std::ranges::is_sorted(notes_, {}, place)) std::ranges::stable_sort(notes_, {}, place);
  for (Note& note : notes_) {
    for (std::size_t packet = 0; packet < note.direct; ++packet)
      delivered_.push_back({note.from, team_->take(note.from, kind)});
    if (note.direct != 0) continue;
    team_->count_payload_received(note.from, note.payload.size());
    delivered_.push_back({note.from, {std::move(note.payload), {}}});
  }
  notes_.clear();
}

}  // namespace bsp::collective
