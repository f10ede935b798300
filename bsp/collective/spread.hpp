// The collectives that give every member the same values. Small ones ride in the meeting. A large one crosses the
// network once for each host, and the members of a host read the same copy in shared memory.
#pragma once

#include "bsp/collective/meeting.hpp"

namespace bsp::collective {

/// Decodes, at every member, the value that `own` holds at `root`.
void broadcast(Meeting& meeting, int root, Writer& own, const detail::Decode& decode);

/// Decodes, at every member and in order, the values that `own` holds at all of them.
void all_gather(Meeting& meeting, Writer& own, const detail::Decode& decode);

}  // namespace bsp::collective
