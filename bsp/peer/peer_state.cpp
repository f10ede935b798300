#include "bsp/peer/peer_state.hpp"

#include <csignal>

#include "bsp/launch/peer_log.hpp"
#include "bsp/os/addresses.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/peer/calibration.hpp"
#include "io/store/mirror.hpp"

namespace bsp::detail {

PeerState::PeerState(const launch::Invitation& invitation, wire::JobSpec job, transport::Mesh& mesh,
                     peer::Status& status)
    : assignment_(invitation.index, invitation.membership.attempt == 0, std::move(job)),
      status_(status),
      metrics_(assignment_),
      communicator_(assignment_, mesh, status, metrics_),
      master_files_(std::make_shared<shipping::MasterFiles>(shipping::MasterFiles::Access{
          assignment_.spec.file_port == 0
              ? ""
              : os::tcp_endpoint(os::address_of(invitation.master_endpoint), assignment_.spec.file_port),
          invitation.key, invitation.membership, assignment_.index, assignment_.count})),
      inputs_(assignment_,
              {invitation.job_directory / fmt::format("input-{}-", assignment_.local_peers.front()), master_files_},
              communicator_, metrics_),
      outputs_(assignment_, communicator_, metrics_),
      checkpointer_(assignment_, communicator_, inputs_, outputs_, metrics_,
                    {assignment_, invitation.job_directory, *master_files_}),
      debug_log_(launch::open_peer_log(assignment_.spec.log_dir, assignment_.index)) {}

void PeerState::end_superstep() {
  die_if_planned(assignment_.settings.kill_superstep == communicator_.superstep());
  communicator_.sync();
}

void PeerState::begin_round(int round) {
  status_.round.store(round, std::memory_order_relaxed);
  die_if_planned(assignment_.settings.kill_round == round);
}

void PeerState::show_progress(std::uint64_t done, std::uint64_t total) {
  status_.work_total.store(total, std::memory_order_relaxed);
  status_.work_done.store(std::min(done, total), std::memory_order_relaxed);
}

void PeerState::append_to_debug_log(std::string_view text) const {
  const config::Seconds elapsed = std::chrono::steady_clock::now() - started_;
  launch::append_to_log(debug_log_,
                        fmt::format("{:.6f} s, superstep {}: {}\n", elapsed.count(), communicator_.superstep(), text));
}

void PeerState::die_if_planned(bool is_the_point) const {
  if (is_the_point && assignment_.is_first_attempt && assignment_.settings.kill_peer == assignment_.index)
    std::raise(SIGKILL);
}

void PeerState::finish() {
  if (outputs_.is_dropping())
    throw MisuseError(
        "it never came to its rounds() loop, though an earlier attempt did; the code before the loop must be "
        "repeatable");
  die_if_planned(assignment_.settings.kill_superstep == communicator_.superstep());
  communicator_.require_delivered("finished");
  outputs_.finish();
  communicator_.complete({Collective::finish});

  Counters counters = metrics_.all_counters();
  counters["bsp.bytes.spilled"] = static_cast<std::int64_t>(communicator_.bytes_spilled());
  if (const std::uint64_t fetched = io::Mirror::bytes_fetched())
    counters["bsp.bytes.fetched"] = static_cast<std::int64_t>(fetched);
  if (const auto mapped = metrics_.is_recording() ? inputs_.bytes_mapped() : std::nullopt)
    counters["bsp.bytes.mapped"] = static_cast<std::int64_t>(*mapped);
  const auto& keys = assignment_.config.keys_read();
  const wire::Summary summary{communicator_.superstep(),  std::move(counters),
                              {keys.begin(), keys.end()}, std::max(status_.peak_memory.load(), os::private_bytes()),
                              metrics_.barrier_time(),    take_profile()};
  communicator_.send_to_master(wire::Kind::end, 0, pack(summary));
}

wire::Profile PeerState::take_profile() {
  if (!metrics_.is_recording()) return {};
  communicator_.record_superstep();
  wire::Profile profile = metrics_.take_profile();
  profile.traffic = communicator_.traffic();
  if (io::extension_of(assignment_.config.get("bsp.report.file", "")) == ".html")
    peer::calibrate(communicator_, (assignment_.index + 1) % assignment_.count, profile);
  return profile;
}

}  // namespace bsp::detail
