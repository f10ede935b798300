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

void Watchdog::joined(int peer) {
  peers_[peer].joined = true;
  peers_[peer].last_heard = last_change_ = now_;
}

void Watchdog::heard(int peer, const wire::Heartbeat& heartbeat) {
  Watched& watched = peers_[peer];
  if (heartbeat.meetings != watched.heartbeat.meetings) {
    last_change_ = now_;
    notices_ = 0;
  }
  watched.heartbeat = heartbeat;
  watched.last_heard = now_;
}

std::optional<std::string> Watchdog::advance(config::Seconds elapsed) {
  now_ += elapsed;
  check_heartbeats();
  if (std::ranges::all_of(peers_, &Watched::joined)) return check_stragglers();
  check_start();
  return std::nullopt;
}

void Watchdog::check_start() const {
  if (!settings_.start_timeout || now_ < *settings_.start_timeout) return;
  std::vector<int> missing;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (!peers_[peer].joined) missing.push_back(peer);
  }
  throw JobFailure(fmt::format("{} did not start within {} s (bsp.start.timeout.seconds)", name_peers(missing),
                               settings_.start_timeout->count()),
                   JobFailure::Culprit{missing.front(), 0});
}

void Watchdog::check_heartbeats() const {
  if (!settings_.heartbeat_timeout) return;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    const Watched& watched = peers_[peer];
    if (!watched.joined || watched.released || now_ - watched.last_heard < *settings_.heartbeat_timeout) continue;
    const std::int64_t superstep = (*board_)[peer];
    throw JobFailure(fmt::format("peer {} froze in superstep {}: no heartbeat for {} s (bsp.heartbeat.timeout.seconds)",
                                 peer, superstep, settings_.heartbeat_timeout->count()),
                     JobFailure::Culprit{peer, superstep});
  }
}

std::optional<std::string> Watchdog::check_stragglers() {
  const config::Seconds waited = now_ - last_change_;
  const bool too_long = settings_.superstep_timeout && waited >= *settings_.superstep_timeout;
  const bool notice_due = settings_.straggler_notice && waited >= *settings_.straggler_notice * (notices_ + 1);
  if ((!too_long && !notice_due) || std::ranges::any_of(peers_, &Watched::released)) return std::nullopt;

  std::vector<int> late;
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (!peers_[peer].heartbeat.waiting) late.push_back(peer);
  }
  const int first = late.empty() ? 0 : late.front();
  const std::int64_t superstep = peers_[first].heartbeat.superstep;
  if (too_long) {
    throw JobFailure(
        fmt::format("{} spent over {} s in superstep {} (bsp.superstep.timeout.seconds)",
                    late.empty() ? "the job" : name_peers(late), settings_.superstep_timeout->count(), superstep),
        JobFailure::Culprit{first, superstep});
  }
  ++notices_;
  if (late.empty() || late.size() == peers_.size()) return std::nullopt;  // No peer waits for another.
  return fmt::format("waiting for {} in superstep {}, for {:.0f} s now", name_peers(late), superstep, waited.count());
}

std::optional<double> Watchdog::progress() const {
  double done = 0;
  double total = 0;
  for (const Watched& peer : peers_) {
    done += static_cast<double>(peer.heartbeat.work_done);
    total += static_cast<double>(peer.heartbeat.work_total);
  }
  return total > 0 ? std::optional(std::min(1.0, done / total)) : std::nullopt;
}

}  // namespace bsp::master
