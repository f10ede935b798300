#pragma once

#include "bsp/peer/assignment.hpp"

namespace bsp::peer {

/// Has the first peer of each host check, before the app runs, that it can reach every other host and that it sees the
/// master's inputs. Throws what it finds.
void check_hosts_and_inputs(const Assignment& peer);

}  // namespace bsp::peer
