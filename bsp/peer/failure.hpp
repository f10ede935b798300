#pragma once

#include "bsp/wire/protocol.hpp"

namespace bsp::peer {

/// Describes, for the master, the exception that is being handled.
wire::Failure current_failure(int peer, std::int64_t superstep);

}  // namespace bsp::peer
