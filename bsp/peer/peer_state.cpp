#include "bsp/peer/peer_state.hpp"

#include <csignal>
#include <ctime>

#include "bsp/launch/peer_log.hpp"
#include "bsp/launch/resources.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/peer/calibration.hpp"
#include "bsp/transport/limits.hpp"

namespace bsp::detail {

namespace {

/// The master's copies of the inputs serve its own host.
input::Opener opener_for(const PeerState& peer, const std::filesystem::path& job_directory) {
  io::ReadOptions options = peer.settings.reading;
  options.threads = peer.spec.threads[peer.index] * static_cast<int>(peer.local_peers.size());
  options.note = nullptr;
  const bool beside_master = peer.spec.addresses[peer.index].host == peer.spec.addresses.back().host;
  return {std::move(options), beside_master ? std::nullopt : std::optional(job_directory)};
}

std::vector<int> peers_on_host(const wire::JobSpec& spec, int peer) {
  std::vector<int> found;
  for (int other = 0; other < spec.peers; ++other) {
    if (spec.addresses[other].host == spec.addresses[peer].host) found.push_back(other);
  }
  return found;
}

}  // namespace

PeerState::PeerState(const launch::Invitation& invitation, wire::JobSpec job, transport::Mesh& links,
                     peer::Status& shown)
    : index(invitation.index),
      count(job.peers),
      is_first_attempt(invitation.membership.attempt == 0),
      spec(std::move(job)),
      config(spec.config),
      settings(config),
      local_peers(peers_on_host(spec, index)),
      mesh(links),
      status(shown),
      exchange(mesh, index, count),
      workspace(std::make_shared<Workspace>(MemoryPlan(spec.memory).workspace, settings.scratch_dir)),
      outbox(exchange, count, tallies, MemoryPlan(spec.memory).outbox, workspace),
      opener(opener_for(*this, invitation.job_directory)),
      splits(spec.inputs.size()),
      matrices(spec.inputs.size()),
      runs(spec.outputs.size()),
      parts(spec.outputs.size()),
      debug_log(launch::open_peer_log(spec.log_dir, index)) {
  mesh.join(spec.addresses, transport::limits_for(settings, spec.memory, count));
  mesh.show_blocking(status.blocked_on);
  if (!config.find("bsp.report.file") && !config.find("bsp.trace.file")) return;
  recorder.emplace(count);
  mesh.time_waiting();
}

std::span<transport::Delivery> PeerState::meet(peer::Purpose purpose) {
  status.meetings.store(exchange.meetings() + 1, std::memory_order_relaxed);
  return exchange.meet(purpose);
}

void PeerState::send_to_master(wire::Kind kind, std::size_t output, const Packet& packet) {
  bytes_to_master += packet.weight();
  communicate([&] { mesh.send(count, kind, output, packet); });
}

void PeerState::send_run(std::size_t output) {
  if (runs[output].bytes() == 0) return;
  Buffer<std::byte> run = mesh.allocate(runs[output].bytes());
  runs[output].drain_sorted(run);
  send_to_master(wire::Kind::output, output, {run.freeze(), {}});
}

io::rows::BlockWriter& PeerState::part(std::size_t output) {
  if (!parts[output]) {
    const wire::OutputSpec& declared = spec.outputs[output];
    parts[output] =
        std::make_unique<io::rows::BlockWriter>(fmt::format("{}/part-{:05}.rows", declared.parts_directory, index),
                                                io::MatrixSpec(declared.shape, declared.type));
  }
  return *parts[output];
}

peer::InputSplit& PeerState::split(std::size_t input) {
  const wire::InputSpec& declared = spec.inputs[input];
  if (!splits[input])
    splits[input].emplace(opener, declared.files, index, count, declared.declared.type == type_name<LineInput>());
  return *splits[input];
}

std::chrono::nanoseconds PeerState::now() const {
  timespec time{};
  ::clock_gettime(recorder ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void PeerState::record_superstep() {
  if (!recorder) return;
  recorder->end_superstep(
      {time_communicating, mesh.time_waited(), exchange.bytes_sent(), exchange.bytes_received(), exchange.meetings()});
}

wire::Profile PeerState::take_profile() {
  if (!recorder) return {};
  record_superstep();
  wire::Profile profile = std::move(recorder->profile);
  for (int to = 0; to <= count; ++to) {
    if (const std::uint64_t bytes = to == count ? bytes_to_master : exchange.bytes_to()[to])
      profile.traffic[to] = bytes;
  }
  if (io::extension_of(config.get("bsp.report.file", "")) == ".html")
    communicate([&] { peer::calibrate(*this, profile); });
  return profile;
}

void PeerState::die_if_planned(bool now) const {
  if (now && is_first_attempt && settings.kill_peer == index) std::raise(SIGKILL);
}

void PeerState::finish() {
  if (is_repeating())
    throw MisuseError(
        "it never came to its rounds() loop, though an earlier attempt did; the code before the loop must be "
        "repeatable");
  die_if_planned(settings.kill_superstep == status.superstep.load());
  outbox.require_delivered("finished");
  for (std::size_t output = 0; output < runs.size(); ++output) {
    send_run(output);
    if (!spec.outputs[output].parts_directory.empty()) part(output).publish();
  }
  communicate([&] { meet({.call = peer::Purpose::Call::finish}); });
  counters["bsp.messages.sent"] = tallies.messages_sent;
  counters["bsp.messages.received"] = tallies.messages_received;
  counters["bsp.bytes.sent"] = tallies.bytes_sent;
  counters["bsp.bytes.received"] = tallies.bytes_received;
  counters["bsp.bytes.written"] = tallies.bytes_written;
  counters["bsp.bytes.spilled"] = static_cast<std::int64_t>(mesh.bytes_spilled() + workspace->bytes_spilled);
  counters["bsp.records.read"] = tallies.records_read;
  counters["bsp.records.written"] = tallies.records_written;
  for (const auto& matrix : matrices) {
    if (!matrix || !recorder) continue;
    counters["bsp.bytes.mapped"] += static_cast<std::int64_t>(launch::resident_bytes(matrix->unchecked_entries().data));
  }
  counters["bsp.sync.microseconds"] = std::chrono::ceil<std::chrono::microseconds>(time_communicating).count();
  const auto& keys = config.keys_read();
  send_to_master(wire::Kind::end, 0,
                 pack(wire::Summary{status.superstep,
                                    counters,
                                    {keys.begin(), keys.end()},
                                    std::max(status.peak_memory.load(), launch::private_bytes()),
                                    take_profile()}));
}

}  // namespace bsp::detail
