#include "bsp/master/link_watch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "bsp/master/failure.hpp"

namespace bsp::master {

void LinkWatch::heard(int peer, const wire::LinkNews& news, config::Seconds elapsed) {
  const auto is_peer = [&](int process) { return process >= 0 && process < std::ssize(peers_); };
  // The two ends report at different times, so the receiver's count can be the later one.
  const auto update = [&](int from, int to) {
    const Link& link = peers_[to].incoming[from];
    if (static_cast<std::int32_t>(link.sent - link.received) > 0) peers_[to].overdue.try_emplace(from);
  };
  PeerLinks& own = peers_[peer];
  own.stall = news.stall && is_peer(news.stall->awaited) ? news.stall : std::nullopt;
  const bool has_waited = std::exchange(own.empty_waits, news.empty_waits) != news.empty_waits;
  if (elapsed > config::Seconds(2)) {
    forgive(peer);
  } else if (has_waited) {
    for (auto& [from, time] : own.overdue) time += elapsed;
  }
  for (const auto& [other, sent, received] : news.changes) {
    if (!is_peer(other)) continue;
    peers_[other].incoming[peer].sent = sent;
    if (std::exchange(own.incoming[other].received, received) != received) own.overdue.erase(other);
    update(peer, other);
    update(other, peer);
  }
}

void LinkWatch::forgive(int peer) {
  for (auto& [from, time] : peers_[peer].overdue) time = {};
  for (PeerLinks& receiver : peers_) {
    if (const auto link = receiver.overdue.find(peer); link != receiver.overdue.end()) link->second = {};
  }
}

std::optional<int> LinkWatch::surely_awaited(int peer) const {
  const PeerLinks& own = peers_[peer];
  if (!own.stall) return std::nullopt;
  const auto link = own.incoming.find(own.stall->awaited);
  const std::uint32_t sent = link == own.incoming.end() ? 0 : link->second.sent;
  return sent == own.stall->frames_received ? std::optional(own.stall->awaited) : std::nullopt;
}

// A stalled peer goes on only after a frame that the awaited peer had not sent at the time of its own stall. In a cycle
// each would have to go on before all the others, so the verdict holds however old the heartbeats are.
void LinkWatch::require_no_cycle() const {
  constexpr int unvisited = -1;
  std::vector<int> reached_from(peers_.size(), unvisited);
  for (int start = 0; start < std::ssize(peers_); ++start) {
    std::optional<int> peer = start;
    for (; peer && reached_from[*peer] == unvisited; peer = surely_awaited(*peer)) reached_from[*peer] = start;
    if (peer && reached_from[*peer] == start) report_cycle(*peer);
  }
}

void LinkWatch::report_cycle(int start) const {
  constexpr std::size_t most_described = 8;
  std::vector<int> cycle{start};
  for (auto peer = surely_awaited(start); peer && *peer != start; peer = surely_awaited(*peer)) cycle.push_back(*peer);
  std::ranges::rotate(cycle, std::ranges::min_element(cycle));
  std::vector<std::string> waits;
  for (const int peer : std::span(cycle).first(std::min(cycle.size(), most_described))) {
    const wire::Stall stall = peers_[peer].stall.value_or(wire::Stall{});
    waits.push_back(fmt::format("peer {} {} for peer {}", peer, stall.activity, stall.awaited));
  }
  if (cycle.size() > most_described) waits.push_back(fmt::format("and so do {} more", cycle.size() - most_described));
  throw JobError(fmt::format("peers wait for one another: {}", fmt::join(waits, "; ")));
}

std::vector<LinkWatch::Silence> LinkWatch::silent_links(config::Seconds patience) const {
  std::vector<Silence> silent;
  for (int to = 0; to < std::ssize(peers_); ++to) {
    for (const auto& [from, time] : peers_[to].overdue) {
      if (time >= patience) silent.push_back({from, to});
    }
  }
  return silent;
}

std::optional<int> LinkWatch::awaited_in_group(int peer) const {
  const std::optional<wire::Stall>& first = peers_[peer].stall;
  if (!first || first->is_in_world) return std::nullopt;
  for (std::size_t hops = 0; hops < peers_.size(); ++hops) {
    const std::optional<wire::Stall>& stall = peers_[peer].stall;
    if (!stall) break;
    peer = stall->awaited;
  }
  return peer;
}

}  // namespace bsp::master
