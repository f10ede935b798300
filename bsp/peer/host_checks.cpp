#include "bsp/peer/host_checks.hpp"

#include <set>

#include "bsp/collective/team.hpp"
#include "bsp/os/addresses.hpp"

namespace bsp::peer {

void check_hosts(const Assignment& peer) {
  if (peer.local_peers.front() != peer.index) return;
  const std::vector<wire::Address>& addresses = peer.spec.addresses;
  std::set<std::string> seen{addresses[peer.index].host};
  std::vector<int> others;
  std::vector<std::string> endpoints;
  for (int other = 0; other < peer.count; ++other) {
    if (!seen.insert(addresses[other].host).second) continue;
    others.push_back(other);
    endpoints.push_back(addresses[other].endpoint);
  }
  if (!seen.contains(addresses.back().host)) {
    others.push_back(peer.count);
    endpoints.push_back(addresses.back().endpoint);
  }
  const config::Seconds patience =
      std::min(peer.settings.start_timeout.value_or(config::Seconds(20)), config::Seconds(20));
  const auto routes = os::probe(endpoints, std::chrono::ceil<std::chrono::milliseconds>(patience), false);
  for (std::size_t index = 0; index < routes.size(); ++index) {
    if (routes[index].problem.empty()) continue;
    const int other = others[index];
    throw collective::Disagreement(
        other == peer.count ? peer.index : other,
        fmt::format("peer {} on {} cannot reach {} on {} at {}: {}; see --interface", peer.index,
                    addresses[peer.index].host, other == peer.count ? "the master" : fmt::format("peer {}", other),
                    addresses[other].host, endpoints[index], routes[index].problem));
  }
}

}  // namespace bsp::peer
