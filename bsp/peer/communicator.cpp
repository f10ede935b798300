#include "bsp/peer/communicator.hpp"

#include <numeric>

#include "bsp/collective/sizes.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/peer/failure.hpp"
#include "bsp/transport/limits.hpp"

namespace bsp::peer {

namespace {

transport::Mesh& joined(transport::Mesh& mesh, const Assignment& assignment) {
  mesh.join(assignment.spec.addresses,
            transport::limits_for(assignment.settings, assignment.spec.memory, assignment.count),
            assignment.spec.link_secret);
  return mesh;
}

std::vector<int> all_peers(int count) {
  std::vector<int> peers(count);
  std::iota(peers.begin(), peers.end(), 0);
  return peers;
}

}  // namespace

Communicator::Communicator(const Assignment& assignment, transport::Mesh& mesh, Status& status, Metrics& metrics)
    : master_(assignment.count),
      mesh_(joined(mesh, assignment)),
      status_(status),
      metrics_(metrics),
      router_(mesh),
      world_(make_group(all_peers(assignment.count), collective::Team::world_id, "world")),
      memory_for_folds_(std::min(assignment.memory.in_flight, collective::Chunking::most_memory)),
      working_memory_(assignment.memory.working),
      workspace_(std::make_shared<detail::Workspace>(assignment.memory.workspace, assignment.settings.scratch_dir)),
      outbox_(world_->meeting, assignment.count, metrics.tallies(), assignment.memory.outbox, workspace_) {
  mesh.show_on(status.links);
  if (metrics.is_recording()) mesh.time_waiting();
}

std::shared_ptr<detail::GroupState> Communicator::make_group(std::vector<int> peers, std::uint64_t id,
                                                             std::string name) {
  return std::make_shared<detail::GroupState>(
      *this, collective::Team(router_, status_.links, std::move(peers), id, std::move(name)));
}

void Communicator::require_no_call() const {
  if (is_in_call_) throw MisuseError("a fold or a codec has tried to communicate in the middle of a collective");
}

void Communicator::fail_from_now_on() {
  if (failure_) return;
  failure_ = std::current_exception();
  status_.failure = current_failure(mesh_.roster().self, superstep_);
  status_.has_failed = true;
}

void Communicator::note_result(const collective::Team& team, ValueSize size) {
  constexpr std::uint64_t least_kept = std::uint64_t{16} << 20;
  const Collective call = team.call().call;
  const bool has_value_of_each =
      call == Collective::gather || call == Collective::all_gather || call == Collective::all_to_all;
  const std::uint64_t bytes = size.bytes * (has_value_of_each ? team.layout().count : 1);
  if (bytes < least_kept || 4 * bytes > working_memory_ || ++large_results_ < 2 || bytes <= largest_result_) return;
  os::keep_freed_memory(largest_result_ = bytes);
}

void Communicator::make_room_in_lane(int to, const detail::Tag& tag) {
  communicate([&] { outbox_.make_room(to, tag); });
}

void Communicator::sync() {
  checkpoint::Tallies& tallies = metrics_.tallies();
  meet(*world_, {Collective::sync}, [&] {
    inbox_.clear();  // This comes first, so that senders can reuse the shared memory that the inbox held.
    outbox_.flush_all();
    for (auto& [from, packet] : world_->meeting.run(wire::Kind::messages)) {
      tallies.bytes_received += static_cast<std::int64_t>(packet.weight() - sizeof(wire::BatchLabel));
      inbox_.add(from, std::move(packet));
    }
  });
  tallies.messages_received += static_cast<std::int64_t>(inbox_.message_count());
  status_.superstep.store(++superstep_, std::memory_order_relaxed);
  record_superstep();
}

void Communicator::restore(std::uint64_t superstep, wire::Mailbox inbox) {
  inbox_ = std::move(inbox);
  status_.superstep = superstep_ = static_cast<std::int64_t>(superstep);
}

void Communicator::contribute(int to, detail::Packet packet) {
  communicate([&] { world_->meeting.add(wire::Kind::collective, to, std::move(packet)); });
}

std::vector<detail::Packet> Communicator::complete(detail::CallSignature call) {
  std::vector<detail::Packet> packets;
  meet(*world_, call, [&] {
    for (detail::Addressed& delivery : world_->meeting.run()) packets.push_back(std::move(delivery.packet));
  });
  return packets;
}

void Communicator::send_to_master(wire::Kind kind, std::size_t number, const detail::Packet& packet) {
  bytes_to_master_ += packet.weight();
  communicate([&] { mesh_.send(master_, kind, number, packet); });
}

void Communicator::await_commit(int round) {
  communicate([&] {
    status_.links.show_blocker(master_);
    while (!router_.try_take({master_, wire::Kind::checkpoint, static_cast<std::uint64_t>(round)})) router_.await_any();
    status_.links.show_blocker(-1);
  });
}

void Communicator::record_superstep() {
  if (!metrics_.is_recording()) return;
  metrics_.end_superstep({.waiting = mesh_.time_waited(),
                          .bytes_sent = router_.payloads().bytes_sent,
                          .bytes_received = router_.payloads().bytes_received,
                          .meetings = calls_});
}

std::map<int, std::uint64_t> Communicator::traffic() const {
  std::map<int, std::uint64_t> sent;
  for (int to = 0; to <= master_; ++to) {
    if (const std::uint64_t bytes = to == master_ ? bytes_to_master_ : router_.payloads().bytes_to[to])
      sent[to] = bytes;
  }
  return sent;
}

}  // namespace bsp::peer
