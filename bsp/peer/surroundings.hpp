#pragma once

#include "bsp/peer/peer_state.hpp"

namespace bsp::peer {

/// Has the first peer of each host check, before the app runs, that it can reach every other host and that it sees the
/// master's inputs. Throws what it finds.
void check_surroundings(const detail::PeerState& peer);

}  // namespace bsp::peer
