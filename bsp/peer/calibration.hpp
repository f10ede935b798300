#pragma once

#include "bsp/peer/peer_state.hpp"

namespace bsp::peer {

/// A collective of a few milliseconds, which measures g and l among this job's own peers.
void calibrate(detail::PeerState& peer, wire::Profile& profile);

}  // namespace bsp::peer
