#pragma once

#include "bsp/peer/communicator.hpp"

namespace bsp::peer {

/// A collective of a few milliseconds, which measures g and l among this job's own peers. Each peer sends to
/// the peer `next`.
void calibrate(Communicator& communicator, int next, wire::Profile& profile);

}  // namespace bsp::peer
