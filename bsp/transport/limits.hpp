#pragma once

#include <algorithm>

#include "bsp/config/settings.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/transport/mesh.hpp"

namespace bsp::transport {

/// The limits that every process of a job derives alike from its memory budget.
inline Mesh::Limits limits_for(const config::Settings& settings, std::uint64_t memory, int peers) {
  const MemoryPlan plan(memory);
  // All peers may fill their windows towards one receiver at once.
  const std::uint64_t affordable =
      std::max<std::uint64_t>(plan.in_flight / static_cast<std::uint64_t>(peers), 64 << 10);
  return {std::min(settings.window_bytes, affordable), settings.shared_memory ? plan.shared_arrays : 0, plan.inbox,
          settings.scratch_dir, io::find_codec(settings.compression)};
}

}  // namespace bsp::transport
