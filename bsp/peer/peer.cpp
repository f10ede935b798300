// bsp::Peer: identity, messages and collectives. Its inputs and outputs are in peer_files.cpp.
#include <algorithm>

#include <bsp/peer.hpp>

#include "bsp/console.hpp"
#include "bsp/launch/peer_log.hpp"
#include "bsp/peer/peer_state.hpp"
#include "bsp/wire/declared.hpp"

namespace bsp {

using peer::Purpose;
using Clock = std::chrono::steady_clock;

Peer::Peer(detail::PeerState& state) : state_(&state), index_(state.index), count_(state.count) {}

std::int64_t Peer::superstep() const { return static_cast<std::int64_t>(state_->exchange.superstep()); }
std::string Peer::name(int peer) const { return fmt::format("{}:{}", host(peer), peer); }
const std::string& Peer::host(int peer) const { return state_->spec.addresses[checked_peer(peer, "asked about")].host; }
const std::vector<int>& Peer::local_peers() const { return state_->local_peers; }
int Peer::local_index() const {
  return static_cast<int>(std::ranges::find(local_peers(), index_) - local_peers().begin());
}
int Peer::threads() const { return state_->spec.threads[index_]; }
std::uint64_t Peer::memory() const { return state_->spec.memory; }
const Config& Peer::config() const { return state_->config; }

int Peer::checked_peer(int peer, std::string_view role) const {
  if (peer >= 0 && peer < count_) return peer;
  throw MisuseError(fmt::format("{} peer {}, but the peers are 0 to {}", role, peer, count_ - 1));
}

detail::OpenChannel& Peer::open_channel(int to, const detail::Tag& tag) {
  if (to < 0 || to >= count_) checked_peer(to, fmt::format("send() on channel \"{}\" to", tag.name));
  return state_->outbox.open(tag);
}

void Peer::make_room_in_lane(int to, const detail::Tag& tag) {
  state_->communicate([&] { state_->outbox.make_room(to, tag); });
}

const std::shared_ptr<detail::Workspace>& Peer::workspace() const { return state_->workspace; }

void Peer::sync() {
  detail::PeerState& state = *state_;
  state.die_if_planned(state.settings.kill_superstep == superstep());
  state.communicate([&] {
    state.inbox.clear();  // First, so that senders can reuse the shared memory that it held.
    state.outbox.flush_all();
    for (transport::Delivery& delivery : state.meet({})) {
      state.tallies.bytes_received += static_cast<std::int64_t>(delivery.packet.weight() - sizeof(wire::BatchLabel));
      state.inbox.add(delivery.from, std::move(delivery.packet));
    }
  });
  state.tallies.messages_received += static_cast<std::int64_t>(message_count());
  state.status.superstep.store(superstep(), std::memory_order_relaxed);
  state.record_superstep();
  debug("sync() delivered {} messages", message_count());
}

std::shared_ptr<const detail::Mail> Peer::mail(const detail::Tag& tag) const {
  return state_->inbox.find(tag, "channel");
}

std::size_t Peer::message_count() const { return state_->inbox.message_count(); }

Buffer<std::byte> Peer::allocate_bytes(std::size_t count, std::size_t item_bytes) {
  if (count > PTRDIFF_MAX / item_bytes) throw std::bad_alloc();
  return state_->mesh.allocate(count * item_bytes);
}

std::vector<detail::Packet> Peer::exchange(Collective kind, int root, std::uint64_t type,
                                           std::vector<Addressed> outgoing) {
  static_assert(static_cast<int>(Collective::all_reduce) == static_cast<int>(Purpose::Call::all_reduce));
  const Purpose purpose{static_cast<Purpose::Call>(kind), root, type};
  std::vector<detail::Packet> packets;
  state_->communicate([&] {
    // Each of these collectives sends one value to all its destinations, so one copy serves this host.
    if (outgoing.size() > 2 && local_peers().size() > 2) {
      const detail::Packet shared = state_->mesh.share(outgoing.front().packet);
      for (Addressed& addressed : outgoing) addressed.packet = shared;
    }
    for (Addressed& addressed : outgoing) state_->exchange.add(purpose.call, addressed.to, std::move(addressed.packet));
    for (transport::Delivery& delivery : state_->meet(purpose)) packets.push_back(std::move(delivery.packet));
  });

  return packets;
}

std::span<const std::byte> Peer::shared_bytes(const detail::Tag& tag) const {
  const auto& values = state_->spec.values;
  return values[wire::find_declared(values, tag, "value", "share")].bytes;
}

void Peer::report_packet(const detail::Tag& tag, detail::Packet packet) {
  if (state_->is_repeating()) return;
  Writer labelled;
  labelled.write_bytes(packet.body.data(), packet.body.size());
  labelled.write(wire::BatchLabel{tag.name_hash, tag.hash, 1});
  packet.body = labelled.take().body;
  state_->send_to_master(wire::Kind::report, 0, packet);
}

std::int64_t& Peer::counter(std::string_view name) {
  if (const auto known = state_->counters.find(name); known != state_->counters.end()) return known->second;
  if (name.starts_with("bsp.")) throw MisuseError(fmt::format("counter \"{}\": names under bsp. are built in", name));
  return state_->counters[std::string(name)];
}

void Peer::progress(std::uint64_t done, std::uint64_t total) {
  state_->status.work_total.store(total, std::memory_order_relaxed);
  state_->status.work_done.store(std::min(done, total), std::memory_order_relaxed);
}

bool Peer::debugging() const { return static_cast<bool>(state_->debug_log); }

void Peer::log_line(std::string_view text) const {
  if (!state_->settings.quiet) console::err(fmt::format("{}\n", text));
}

void Peer::debug_line(std::string_view text) const {
  const config::Seconds elapsed = Clock::now() - state_->started;
  launch::append_to_log(state_->debug_log,
                        fmt::format("{:.6f} s, superstep {}: {}\n", elapsed.count(), superstep(), text));
}

}  // namespace bsp
