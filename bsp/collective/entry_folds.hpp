#pragma once

#include "bsp/collective/meeting.hpp"

namespace bsp::collective {

/// Does the team's present call on plain entries. That is a reduce, an all_reduce, a reduce_scatter or a scan.
///
/// It takes `memory` bytes of shared memory at most, which must be the same at every member. Throws MisuseError at
/// every member if their lengths differ.
void fold_entries(Meeting& meeting, const detail::EntryFold& fold, std::uint64_t memory);

}  // namespace bsp::collective
