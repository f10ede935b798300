#include "bsp/master/placement.hpp"

#include <algorithm>
#include <set>

#include "bsp/os/resources.hpp"

namespace bsp::master {

std::uint64_t default_memory(std::uint64_t usable, int processes) {
  // The rest is for the page cache, through which every input and output passes.
  return std::max(config::least_memory, usable / 4 * 3 / processes);
}

Placement::Placement(const std::vector<wire::Arrival>& arrivals, const config::Settings& settings)
    : threads(arrivals.size()) {
  const std::string here = os::host_name();
  std::map<std::string, std::vector<int>> hosts;
  for (int peer = 0; peer < std::ssize(arrivals); ++peer) hosts[arrivals[peer].host].push_back(peer);
  for (const auto& [host, peers] : hosts) {
    // A launcher may have pinned each peer to its own cores, or all to the same.
    std::set<int> cpus;
    for (const int peer : peers) cpus.insert(arrivals[peer].cpus.begin(), arrivals[peer].cpus.end());
    const wire::Arrival& first = arrivals[peers.front()];
    const int count = static_cast<int>(peers.size());
    const int cores = first.cores < std::ssize(first.cpus) ? first.cores : static_cast<int>(cpus.size());
    const std::optional<int> chosen = settings.threads ? settings.threads : os::threads_from_environment();
    const std::vector<int> shares = os::share_threads(cores, count, chosen);
    for (int local = 0; local < count; ++local) {
      threads[peers[local]] = chosen.value_or(std::min(shares[local], arrivals[peers[local]].cores));
    }
    memory = std::min(memory, settings.memory.value_or(default_memory(first.memory, count + (host == here ? 1 : 0))));
  }
  // Every address of the master's host leads to the master, so its own peers take the one that other hosts came by.
  const auto remote =
      std::ranges::find_if(arrivals, [&](const wire::Arrival& arrival) { return arrival.host != here; });
  for (const wire::Arrival& arrival : arrivals) {
    const bool borrows = arrival.host == here && remote != arrivals.end();
    own_addresses.push_back(borrows ? remote->master_address : arrival.own_address);
    master_addresses.push_back(borrows ? remote->master_address : arrival.master_address);
  }
}

}  // namespace bsp::master
