#include "bsp/peer/communicator.hpp"

#include "bsp/transport/limits.hpp"

namespace bsp::peer {

Communicator::Communicator(const Assignment& assignment, transport::Mesh& mesh, Status& status, Metrics& metrics)
    : master_(assignment.count),
      mesh_(mesh),
      status_(status),
      metrics_(metrics),
      exchange_(mesh, assignment.index, assignment.count),
      workspace_(std::make_shared<detail::Workspace>(assignment.memory.workspace, assignment.settings.scratch_dir)),
      outbox_(exchange_, assignment.count, metrics.tallies(), assignment.memory.outbox, workspace_) {
  mesh.join(assignment.spec.addresses,
            transport::limits_for(assignment.settings, assignment.spec.memory, assignment.count));
  mesh.show_blocking(status.blocked_on);
  if (metrics.is_recording()) mesh.time_waiting();
}

template <class Step>
void Communicator::communicate(Step step) {
  if (failure_) std::rethrow_exception(failure_);
  status_.waiting.store(true, std::memory_order_relaxed);
  const auto start = metrics_.now();
  try {
    step();
  } catch (...) {
    fail_from_now_on();
    throw;
  }
  metrics_.add_time_communicating(metrics_.now() - start);
  status_.waiting.store(false, std::memory_order_relaxed);
}

std::span<transport::Delivery> Communicator::run_exchange(CallSignature signature) {
  status_.meetings.store(exchange_.meetings() + 1, std::memory_order_relaxed);
  return exchange_.run(signature);
}

void Communicator::make_room_in_lane(int to, const detail::Tag& tag) {
  communicate([&] { outbox_.make_room(to, tag); });
}

void Communicator::sync() {
  checkpoint::Tallies& tallies = metrics_.tallies();
  communicate([&] {
    inbox_.clear();  // This comes first, so that senders can reuse the shared memory that the inbox held.
    outbox_.flush_all();
    for (transport::Delivery& delivery : run_exchange({})) {
      tallies.bytes_received += static_cast<std::int64_t>(delivery.packet.weight() - sizeof(wire::BatchLabel));
      inbox_.add(delivery.from, std::move(delivery.packet));
    }
  });
  tallies.messages_received += static_cast<std::int64_t>(inbox_.message_count());
  status_.superstep.store(superstep(), std::memory_order_relaxed);
  record_superstep();
}

void Communicator::restore(std::uint64_t superstep, wire::Mailbox inbox) {
  inbox_ = std::move(inbox);
  exchange_.set_superstep(superstep);
  status_.superstep = static_cast<std::int64_t>(superstep);
}

void Communicator::contribute(CallSignature::Call call, int to, detail::Packet packet) {
  communicate([&] { exchange_.add(call, to, std::move(packet)); });
}

std::vector<detail::Packet> Communicator::complete(CallSignature signature) {
  std::vector<detail::Packet> packets;
  communicate([&] {
    for (transport::Delivery& delivery : run_exchange(signature)) packets.push_back(std::move(delivery.packet));
  });
  return packets;
}

void Communicator::send_to_master(wire::Kind kind, std::size_t number, const detail::Packet& packet) {
  bytes_to_master_ += packet.weight();
  communicate([&] { mesh_.send(master_, kind, number, packet); });
}

void Communicator::await_commit(int round) {
  communicate([&] {
    status_.blocked_on = master_;
    exchange_.await(wire::Kind::checkpoint, round);
    status_.blocked_on = -1;
  });
}

void Communicator::record_superstep() {
  if (!metrics_.is_recording()) return;
  metrics_.end_superstep({.waiting = mesh_.time_waited(),
                          .bytes_sent = exchange_.bytes_sent(),
                          .bytes_received = exchange_.bytes_received(),
                          .meetings = exchange_.meetings()});
}

std::map<int, std::uint64_t> Communicator::traffic() const {
  std::map<int, std::uint64_t> sent;
  for (int to = 0; to <= master_; ++to) {
    if (const std::uint64_t bytes = to == master_ ? bytes_to_master_ : exchange_.bytes_to()[to]) sent[to] = bytes;
  }
  return sent;
}

}  // namespace bsp::peer
