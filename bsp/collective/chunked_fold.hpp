// A large fold of plain entries, shared out among the members and still in their order.
//
// The entries are cut into chunks. In each stage one member is the folder of a chunk. It gets that chunk from the other
// members of its stage, and the totals so far from the folder in the stage before. From the last stage the result goes
// through the other stages in turn, and each folder hands it to its own stage. A stage that is a host thus sends and
// receives the entries twice at most, however many members it has.
//
// Only a window of chunks is under way. A member writes chunk c to slot c % window of one segment of shared memory, and
// reuses the slot once it has the result of c, which proves that the slot has been read. The folder's slot holds the
// result. It is reused once every member of the stage has sent the later chunk, which they do only after reading it.
#pragma once

#include <bsp/io/shape.hpp>

#include "bsp/collective/team.hpp"

namespace bsp::collective {

/// Returns the bytes of the result that `member` gets from the team's present call.
Range wanted_bytes(const Team& team, const detail::EntryFold& fold, int member);

/// All members must have met, with entries of the same length.
void fold_in_chunks(Team& team, const detail::EntryFold& fold, std::uint64_t memory);

}  // namespace bsp::collective
