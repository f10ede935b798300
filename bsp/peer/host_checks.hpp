#pragma once

#include "bsp/peer/assignment.hpp"

namespace bsp::peer {

/// The first peer of each host checks that it can reach all other hosts. Throws Disagreement if it cannot.
void check_hosts(const Assignment& peer);

}  // namespace bsp::peer
