#pragma once

#include "bsp/config/settings.hpp"
#include "bsp/wire/keeper_protocol.hpp"

namespace bsp::master {

/// The budget of each of a host's processes when the user sets none.
std::uint64_t default_memory(std::uint64_t usable, int processes);

/// What each peer of a cluster gets, from what its keeper found.
struct Placement {
  Placement(const std::vector<wire::Arrival>& arrivals, const config::Settings& settings);

  std::vector<int> threads;
  std::uint64_t memory = UINT64_MAX;
  std::vector<std::string> own_addresses;
  std::vector<std::string> master_addresses;
};

}  // namespace bsp::master
