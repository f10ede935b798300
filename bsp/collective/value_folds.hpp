// Folds over whole values, of any type and with any fold. They cannot be shared out, so the first member of each stage
// folds the values of its stage one by one, and passes the total on. It asks for each large value shortly before its
// turn, so that its memory does not grow with the number of members.
#pragma once

#include "bsp/collective/meeting.hpp"

namespace bsp::collective {

/// Does the team's present call, which is a reduce, an all_reduce or a scan, on the value in `own`. It leaves the
/// result in `total` at the members that get one.
///
/// With `folds_everywhere`, the fold gives the same bits in any process, and each member may do it for itself.
void fold_values(Meeting& meeting, Writer& own, detail::Total& total, bool folds_everywhere);

}  // namespace bsp::collective
