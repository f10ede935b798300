#pragma once

#include <cstddef>
#include <functional>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Cuts `items` into at most `threads` contiguous parts, calls `work` on all of them at once, and blocks until all
/// calls have returned.
///
/// One call runs on the caller's thread. If calls throw, it waits for the rest and then throws what the lowest part
/// threw.
void parallel_for(int threads, Range items, const std::function<void(Range)>& work);

}  // namespace bsp::io
