#include "bsp/master/watchdog.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "bsp/master/failure.hpp"

namespace bsp::master {
namespace {

/// Such as "peer 3" or "peers 1, 2, 5".
std::string name_peers(const std::vector<int>& peers) {
  constexpr std::size_t most = 8;
  return fmt::format("peer{} {}{}", peers.size() == 1 ? "" : "s",
                     fmt::join(std::span(peers).first(std::min(most, peers.size())), ", "),
                     peers.size() > most ? fmt::format(" and {} more", peers.size() - most) : "");
}

}  // namespace

void Watchdog::joined(int peer, const std::string& host) {
  peers_[peer].host = host;
  peers_[peer].joined = true;
  peers_[peer].last_heard = last_change_ = now_;
}

void Watchdog::heard(int peer, const wire::Heartbeat& heartbeat) {
  PeerRecord& watched = peers_[peer];
  if (heartbeat.calls != watched.heartbeat.calls) {
    last_change_ = now_;
    notices_ = 0;
  }
  links_.heard(peer, heartbeat.links, now_ - watched.last_heard);
  watched.heartbeat = heartbeat;
  watched.last_heard = now_;
}

std::optional<std::string> Watchdog::advance(config::Seconds elapsed) {
  if (processes_->is_queued()) return std::nullopt;
  now_ += elapsed;
  check_heartbeats();
  if (now_ >= next_link_check_) {
    next_link_check_ = now_ + config::Seconds(0.05);
    check_links();
  }
  if (std::ranges::all_of(peers_, &PeerRecord::joined)) return check_stragglers();
  check_start();
  return std::nullopt;
}

void Watchdog::check_start() const {
  if (!settings_.start_timeout || now_ < *settings_.start_timeout) return;
  std::vector<int> missing;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (!peers_[peer].joined) missing.push_back(peer);
  }
  missing = processes_->absent(missing);
  throw JobError(fmt::format("{} did not start within {} s (bsp.start.timeout.seconds)", name_peers(missing),
                             settings_.start_timeout->count()),
                 JobError::Culprit{missing.front(), 0});
}

void Watchdog::check_heartbeats() {
  if (!settings_.heartbeat_timeout) return;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    PeerRecord& watched = peers_[peer];
    if (!watched.joined && !processes_->is_stopped(peer)) watched.last_heard = now_;
    if (watched.released || now_ - watched.last_heard < *settings_.heartbeat_timeout) continue;
    const std::int64_t superstep = processes_->superstep(peer);
    throw JobError::retryable(
        fmt::format("peer {} froze in superstep {}: no heartbeat for {} s (bsp.heartbeat.timeout.seconds)", peer,
                    superstep, settings_.heartbeat_timeout->count()),
        JobError::Culprit{peer, superstep});
  }
}

void Watchdog::check_links() const {
  links_.require_no_cycle();
  if (!settings_.heartbeat_timeout) return;
  // The last quarter of the timeout leaves time to learn of the frame. A host that has lost the master too is left to
  // check_heartbeats(), which lets a restart do without it.
  const config::Seconds quarter = *settings_.heartbeat_timeout / 4;
  const auto is_heard = [&](int peer) { return now_ - peers_[peer].last_heard < quarter; };
  for (const auto [from, to] : links_.silent_links(3 * quarter)) {
    if (peers_[from].host == peers_[to].host || !is_heard(from) || !is_heard(to)) continue;
    throw JobError::retryable(
        fmt::format("the link from peer {} on {} to peer {} on {} went silent in superstep {}, though both still reach "
                    "the master: nothing that was sent came for {:g} s (bsp.heartbeat.timeout.seconds)",
                    from, peers_[from].host, to, peers_[to].host, peers_[to].heartbeat.superstep, 3 * quarter.count()),
        JobError::Culprit{from, peers_[from].heartbeat.superstep});
  }
}

std::optional<std::string> Watchdog::check_stragglers() {
  const config::Seconds waited = now_ - last_change_;
  const bool too_long = settings_.superstep_timeout && waited >= *settings_.superstep_timeout;
  const bool notice_due = settings_.straggler_notice && waited >= *settings_.straggler_notice * (notices_ + 1);
  if ((!too_long && !notice_due) || std::ranges::any_of(peers_, &PeerRecord::released)) return std::nullopt;

  std::vector<int> late;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (!peers_[peer].heartbeat.waiting) late.push_back(peer);
  }
  const int first = late.empty() ? 0 : late.front();
  const std::int64_t superstep = peers_[first].heartbeat.superstep;
  if (too_long) {
    throw JobError(
        fmt::format("{} spent over {} s in superstep {} (bsp.superstep.timeout.seconds)",
                    late.empty() ? "the job" : name_peers(late), settings_.superstep_timeout->count(), superstep),
        JobError::Culprit{first, superstep});
  }
  ++notices_;
  if (late.empty() || late.size() == peers_.size()) return std::nullopt;  // No peer waits for another.
  return fmt::format("waiting for {} in superstep {}, for {:.0f} s now", name_peers(late), superstep, waited.count());
}

std::vector<registry::PeerStatus> Watchdog::peers() const {
  constexpr std::size_t most_named = 8;
  const auto meetings = [](const PeerRecord& peer) { return peer.heartbeat.world_calls; };
  const std::uint64_t fewest = meetings(std::ranges::min(peers_, {}, meetings));
  std::vector<std::string> last;
  for (std::size_t peer = 0; peer < peers_.size() && last.size() < most_named; ++peer) {
    if (meetings(peers_[peer]) == fewest) last.push_back(std::to_string(peer));
  }
  std::vector<registry::PeerStatus> all;
  for (const PeerRecord& peer : peers_) {
    const wire::Heartbeat& beat = peer.heartbeat;
    registry::PeerStatus status{peer.host, beat.waiting ? "waiting" : "computing",
                                std::max(beat.superstep, processes_->superstep(static_cast<int>(all.size())))};
    if (!peer.joined) status.state = "starting";
    if (beat.round >= 0) status.round = beat.round;
    if (beat.work_total != 0)
      status.progress = static_cast<double>(beat.work_done) / static_cast<double>(beat.work_total);
    if (beat.waiting && beat.world_calls > fewest) status.waits_for = last;
    if (const auto awaited = links_.awaited_in_group(static_cast<int>(all.size())))
      status.waits_for = {std::to_string(*awaited)};
    if (const int blocker = beat.links.blocker; blocker >= 0)
      status.waits_for = {blocker == std::ssize(peers_) ? "master" : std::to_string(blocker)};
    all.push_back(std::move(status));
  }
  return all;
}

std::optional<double> Watchdog::progress() const {
  double done = 0;
  double total = 0;
  for (const PeerRecord& peer : peers_) {
    done += static_cast<double>(peer.heartbeat.work_done);
    total += static_cast<double>(peer.heartbeat.work_total);
  }
  return total > 0 ? std::optional(std::min(1.0, done / total)) : std::nullopt;
}

}  // namespace bsp::master
