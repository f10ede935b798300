#pragma once

#include "bsp/launch/ticket.hpp"

namespace bsp::launch {

/// Finds the master, starts one peer as it orders, and passes on the peer's output and its end. If the master or the
/// way to it is lost, it kills the peer. If its ticket lies in a file, it waits for a master to write one
/// that works. Throws if it cannot join.
void run_keeper(const TicketSource& source);

}  // namespace bsp::launch
