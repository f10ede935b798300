#pragma once

#include <string>
#include <vector>

#include "bsp/config/settings.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::peer {

/// What a peer has been told about its job and about its own place in it. None of it changes while the peer runs.
struct Assignment {
  Assignment(int own_index, bool first_attempt, wire::JobSpec job)
      : index(own_index),
        count(job.peers),
        is_first_attempt(first_attempt),
        spec(std::move(job)),
        config(spec.config),
        settings(config),
        memory(spec.memory) {
    for (int other = 0; other < count; ++other) {
      if (spec.addresses[other].host == host()) local_peers.push_back(other);
    }
  }

  [[nodiscard]] const std::string& host() const { return spec.addresses[index].host; }

  int index;
  /// The number of peers. It is also the master's index among the job's processes.
  int count;
  bool is_first_attempt;
  wire::JobSpec spec;
  Config config;
  config::Settings settings;
  MemoryPlan memory;
  /// The peers on this host, this one included, in order.
  std::vector<int> local_peers;
};

}  // namespace bsp::peer
