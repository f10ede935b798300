#include "bsp/peer/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace bsp::peer {
namespace {

using Call = CallSignature::Call;
using transport::Delivery;

static_assert(sizeof(CallSignature) == 16 && std::has_unique_object_representations_v<CallSignature>);

std::string describe(CallSignature signature) {
  if (signature.call == Call::broadcast) return fmt::format("broadcast() from peer {}", signature.root);
  if (signature.call == Call::gather) return fmt::format("gather() to peer {}", signature.root);
  if (signature.call == Call::checkpoint) return fmt::format("rounds() at round {}", signature.root);
  constexpr std::array names{"", "", "all_gather()", "all_reduce()", "partition()", "sync()"};
  return names.at(static_cast<std::size_t>(signature.call));
}

Disagreement disagreement(std::pair<int, CallSignature> first, std::pair<int, CallSignature> second,
                          std::uint64_t superstep) {
  if (first.first > second.first) std::swap(first, second);
  if (second.second.call == Call::finish) std::swap(first, second);
  if (first.second.call == Call::finish) {
    return {first.first, fmt::format("peer {} finished in superstep {} while other peers wait in {}", first.first,
                                     superstep, describe(second.second))};
  }
  const std::string call = describe(first.second);
  const std::string other_call = describe(second.second);
  return {second.first,
          fmt::format("in superstep {}, peer {} called {} while peer {} called {}", superstep, first.first, call,
                      second.first, call == other_call ? "it with another type or fold" : other_call)};
}

}  // namespace

// A note is copied in up to log2 p frames, and a frame holds about p / 2 notes, so large jobs carry less.
Exchange::Exchange(transport::Mesh& mesh, int self, int count)
    : mesh_(&mesh), self_(self), count_(count), carried_bytes_(std::max(256, 8192 / count)), bytes_to_(count) {}

Exchange::Stream Exchange::stream_for(Call call) const {
  return call == Call::sync ? Stream{wire::Kind::messages, superstep_} : Stream{wire::Kind::collective, meeting_};
}

void Exchange::send_ahead(int to, detail::Packet packet) {
  count_sent(to, packet);
  send_direct(stream_for(Call::sync), to, std::move(packet));
}

void Exchange::count_sent(int to, const detail::Packet& packet) {
  const std::size_t bytes = to == self_ ? 0 : packet.weight();
  bytes_to_[to] += bytes;
  bytes_sent_ += bytes;
}

void Exchange::add(Call call, int to, detail::Packet packet) {
  count_sent(to, packet);
  if (packet.attachments.empty() && packet.body.size() <= carried_bytes_) {
    notes_.push_back({self_, to, 0, std::move(packet.body)});
  } else {
    send_direct(stream_for(call), to, std::move(packet));
  }
}

void Exchange::send_direct(Stream stream, int to, detail::Packet packet) {
  ++sent_direct_[stream][to];
  if (to == self_) {
    arrived_[stream].push_back({self_, stream.first, stream.second, mesh_->keep(std::move(packet))});
  } else {
    mesh_->send(to, stream.first, stream.second, packet);
  }
}

std::span<Delivery> Exchange::run(CallSignature signature) {
  const Stream stream = stream_for(signature.call);
  if (const auto sent = sent_direct_.extract(stream)) {
    for (const auto& [to, packets] : sent.mapped()) notes_.push_back({self_, to, packets, {}});
  }
  for (int distance = 1; distance < count_; distance *= 2) {
    pass_notes(distance, signature);
    take_notes(distance, signature);
  }
  collect(stream);
  ++meeting_;
  if (signature.call == Call::sync) ++superstep_;
  return delivered_;
}

void Exchange::pass_notes(int distance, CallSignature signature) {
  frame_.write(signature);
  std::erase_if(notes_, [&](const Note& note) {
    if ((((note.to - self_ + count_) % count_) & distance) == 0) return false;
    for (const std::size_t number : {std::size_t(note.from), std::size_t(note.to), note.direct, note.payload.size()}) {
      frame_.write_size(number);
    }
    frame_.write_bytes(note.payload.data(), note.payload.size());
    return true;
  });
  mesh_->send((self_ + distance) % count_, wire::Kind::barrier, meeting_, frame_);
}

void Exchange::take_notes(int distance, CallSignature signature) {
  const int from = (self_ - distance + count_) % count_;
  const auto is_awaited = [&](const Delivery& frame) { return frame.from == from && frame.step == meeting_; };
  while (std::ranges::none_of(barrier_frames_, is_awaited)) receive_one();
  const auto found = std::ranges::find_if(barrier_frames_, is_awaited);
  detail::Bytes frame = std::move(found->packet.body);
  barrier_frames_.erase(found);
  Reader reader(std::span{frame});
  const auto theirs = reader.read<CallSignature>();
  if (theirs.call > Call::finish) Reader::fail();
  if (theirs != signature) throw disagreement({self_, signature}, {from, theirs}, superstep_);
  const auto offset_of = [start = frame.data()](std::span<const std::byte> part) {
    return static_cast<std::size_t>(part.data() - start);
  };
  const auto read_peer = [&] {
    const std::size_t peer = reader.read_size();
    if (peer >= static_cast<std::size_t>(count_)) Reader::fail();
    return static_cast<int>(peer);
  };
  while (reader.remaining() != 0) {
    Note& note = notes_.emplace_back();
    note.from = read_peer();
    note.to = read_peer();
    note.direct = reader.read_size();
    const auto payload = reader.take_bytes(reader.read_size());
    // The last note takes over the frame's reference, which saves two atomic operations in a small superstep.
    note.payload = (reader.remaining() == 0 ? std::exchange(frame, {}) : detail::Bytes(frame))
                       .slice(offset_of(payload), payload.size());
  }
}

void Exchange::collect(Stream stream) {
  std::size_t expected = 0;
  for (const Note& note : notes_) expected += note.direct;
  delivered_.clear();
  while (expected != 0 && arrived_[stream].size() < expected) receive_one();
  if (auto direct = arrived_.extract(stream)) delivered_ = std::move(direct.mapped());
  if (delivered_.size() != expected) throw transport::LinkError("more packets arrived than their senders counted");
  // A carried packet is the last of its channel, so it goes behind the direct ones.
  for (Note& note : notes_) {
    if (note.direct == 0) delivered_.push_back({note.from, stream.first, stream.second, {std::move(note.payload), {}}});
  }
  notes_.clear();
  if (!std::ranges::is_sorted(delivered_, {}, &Delivery::from))
    std::ranges::stable_sort(delivered_, {}, &Delivery::from);
  for (const Delivery& delivery : delivered_) bytes_received_ += delivery.from == self_ ? 0 : delivery.packet.weight();
}

void Exchange::await(wire::Kind kind, std::uint64_t step) {
  while (arrived_.erase({kind, step}) == 0) receive_one();
}

void Exchange::receive_one() {
  Delivery delivery = mesh_->receive();
  (delivery.kind == wire::Kind::barrier ? barrier_frames_ : arrived_[{delivery.kind, delivery.step}])
      .push_back(std::move(delivery));
}

}  // namespace bsp::peer
