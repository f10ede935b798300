#include "bsp/peer/peer_state.hpp"

#include "bsp/launch/peer_log.hpp"
#include "bsp/transport/limits.hpp"

namespace bsp::detail {

PeerState::PeerState(int self, wire::JobSpec job, transport::Mesh& links, peer::Status& shown)
    : index(self),
      count(static_cast<int>(job.threads.size())),
      spec(std::move(job)),
      config(spec.config),
      settings(config),
      mesh(links),
      status(shown),
      exchange(mesh, index, count),
      outbox(exchange, count),
      opener(settings.reading, std::nullopt),
      splits(spec.inputs.size()),
      matrices(spec.inputs.size()),
      runs(spec.outputs.size()),
      debug_log(launch::open_peer_log(spec.log_dir, index)) {
  mesh.join(spec.addresses, transport::limits_for(settings, spec.memory, count));
  for (int other = 0; other < count; ++other) {
    if (spec.addresses[other].host == spec.addresses[index].host) local_peers.push_back(other);
  }
}

std::vector<transport::Delivery> PeerState::meet(peer::Purpose purpose) {
  status.meetings.fetch_add(1, std::memory_order_relaxed);
  return exchange.meet(purpose);
}

void PeerState::send_to_master(wire::Kind kind, std::size_t output, const Packet& packet) {
  communicate([&] { mesh.send(count, kind, output, packet); });
}

void PeerState::send_run(std::size_t output) {
  if (runs[output].bytes() == 0) return;
  Buffer<std::byte> run = mesh.allocate(runs[output].bytes());
  runs[output].drain_sorted(run);
  send_to_master(wire::Kind::output, output, {run.freeze(), {}});
}

void PeerState::finish() {
  outbox.require_delivered();
  for (std::size_t output = 0; output < runs.size(); ++output) send_run(output);
  communicate([&] { meet({.call = peer::Purpose::Call::finish}); });

  counters["bsp.messages.sent"] = outbox.messages_sent();
  counters["bsp.messages.received"] = messages_received;
  counters["bsp.bytes.sent"] = outbox.bytes_sent();
  counters["bsp.bytes.received"] = bytes_received;
  counters["bsp.bytes.spilled"] = static_cast<std::int64_t>(mesh.bytes_spilled());
  counters["bsp.records.read"] = records_read;
  counters["bsp.records.written"] = records_written;
  counters["bsp.sync.microseconds"] = std::chrono::ceil<std::chrono::microseconds>(time_in_sync).count();
  const auto& keys = config.keys_read();
  send_to_master(wire::Kind::end, 0, pack(wire::Summary{status.superstep, counters, {keys.begin(), keys.end()}}));
}

}  // namespace bsp::detail
