#include <fmt/format.h>

#include "bsp/os/resources.hpp"
#include "bsp/transport/carrier.hpp"

namespace bsp::transport {

std::string Roster::name(int process) const {
  return process + 1 == std::ssize(addresses) ? std::string("the master") : fmt::format("peer {}", process);
}

void Roster::fail(int other, std::string_view cause) const {
  throw LinkError(fmt::format("the link between {} and {} failed: {}", name(self), name(other), cause));
}

bool Roster::has_own_core() const {
  const int peers = static_cast<int>(addresses.size()) - 1;
  int local_peers = 0;
  for (int peer = 0; peer < peers; ++peer) local_peers += is_local(peer) ? 1 : 0;
  return self != peers && local_peers <= os::usable_resources().cores;
}

}  // namespace bsp::transport
